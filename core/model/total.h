#pragma once

#include <cstdint>

#include "model/clock.h"
#include "model/counter_spec.h"

namespace rdmastat {

enum class Step { kRise, kWrap, kDip, kReset };

// What is known of the counters that were read together with this one.
struct Siblings {
  bool were_reset = false;
  // A port's value includes those of its bound sets, and the kernel leaves out a set whose query
  // fails (get_running_counters_hwstat_sum). Then a fall of any size may come back.
  bool include_bound_sets = false;
};

// No adapter counts faster. It keeps a reset from a high value from passing for a wrap.
constexpr double kMaxEventsPerSecond = 200e6;

// How a counter came from `before` to `now`. In doubt this loses a step and invents nothing.
Step classify(const CounterSpec& spec, std::uint64_t before, std::uint64_t now, Duration elapsed,
              Siblings siblings);

// A counter as it is reported: the kernel's value plus 2^bits for each wrap since its last reset,
// holding its high mark through a dip.
class Total {
 public:
  Step peek(const CounterSpec& spec, std::uint64_t raw, Instant at, Siblings siblings) const;

  // Takes a reading, and returns the events that it certainly adds.
  std::uint64_t advance(const CounterSpec& spec, std::uint64_t raw, Instant at, Siblings siblings);

  std::uint64_t value() const { return value_; }

 private:
  std::uint64_t raw_ = 0;
  std::uint64_t value_ = 0;
  Instant at_{};
};

}  // namespace rdmastat
