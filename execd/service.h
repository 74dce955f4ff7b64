#pragma once

#include "execd/invocation.h"

namespace rdmastat {

// Serves Telegraf's inputs.execd until it is told to stop, or collects once for --once.
int run_service(const Invocation& invocation);

}  // namespace rdmastat
