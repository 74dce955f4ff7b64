#pragma once

#include <cstddef>

namespace rdmastat {

// Calls of operator new so far, by all threads.
std::size_t allocation_count();

}  // namespace rdmastat
