#pragma once

#include <algorithm>
#include <utility>

#include "model/clock.h"

namespace rdmastat {

// Spaces out the retries of a read that keeps failing, since each may be a failing firmware command
// and a line in the kernel's log. It is retried in the next collection, then after 2, 4 ... 64 of
// them, and at least every five minutes.
class Backoff {
 public:
  // Call it once in each collection.
  bool is_due() {
    if (failures_ == 0) return true;
    constexpr unsigned kMaxDoublings = 6;
    constexpr std::chrono::minutes kLongestWait(5);
    return ++waited_ >= 1U << std::min(failures_ - 1, kMaxDoublings) ||
           Clock::now() - failed_at_ >= kLongestWait;
  }

  void succeeded() { failures_ = 0; }

  void failed() {
    ++failures_;
    waited_ = 0;
    failed_at_ = Clock::now();
  }

  unsigned failures() const { return failures_; }

  // True once only, so that a fault that comes and goes does not fill the log.
  bool is_news() { return !std::exchange(reported_, true); }

 private:
  unsigned failures_ = 0;
  unsigned waited_ = 0;
  Instant failed_at_{};
  bool reported_ = false;
};

}  // namespace rdmastat
