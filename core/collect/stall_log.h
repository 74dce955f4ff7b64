#pragma once

#include <string>

#include "collect/journal.h"
#include "health/checks.h"

namespace rdmastat {

// Logs the start and the end of one device's stalls, until they have become a habit.
class StallLog {
 public:
  void note(const std::string& device, Stall stall, Journal& journal);

 private:
  bool is_stalled_ = false;
  unsigned stalls_ = 0;
};

}  // namespace rdmastat
