#include "model/total.h"

#include <algorithm>

namespace rdmastat {

Step classify(const CounterSpec& spec, std::uint64_t before, std::uint64_t now, Duration elapsed,
              Siblings siblings) {
  if (now >= before) return Step::kRise;
  if (siblings.were_reset || spec.overflow == Overflow::kSaturates ||
      spec.overflow == Overflow::kAccumulated) {
    return Step::kReset;
  }
  const std::uint64_t fall = before - now;
  if (spec.overflow == Overflow::kWraps &&
      (fall <= spec.ceiling() || siblings.include_bound_sets)) {
    // Modular, because mlx5 sums several 32-bit sets: the sum may pass 2^32 and still fall by it.
    const std::uint64_t step = (now - before) & spec.ceiling();
    const double possible = kMaxEventsPerSecond * std::max(to_seconds(elapsed), 1.0);
    if (step <= spec.ceiling() / 2 && static_cast<double>(step) <= possible) return Step::kWrap;
  }
  // No failing set can explain the fall of a counter that sets do not have, so it tells of a reset.
  const bool may_lack_a_set = siblings.include_bound_sets && !spec.is_port_only;
  return may_lack_a_set || fall <= before / 4 ? Step::kDip : Step::kReset;
}

Step Total::peek(const CounterSpec& spec, std::uint64_t raw, Instant at, Siblings siblings) const {
  return classify(spec, raw_, raw, at - at_, siblings);
}

std::uint64_t Total::advance(const CounterSpec& spec, std::uint64_t raw, Instant at,
                             Siblings siblings) {
  const Step step = peek(spec, raw, at, siblings);
  if (step == Step::kDip) return 0;
  std::uint64_t added = 0;
  if (step == Step::kReset) {
    value_ = raw;
  } else {
    added = step == Step::kWrap ? (raw - raw_) & spec.ceiling() : raw - raw_;
    value_ += added;
  }
  raw_ = raw;
  at_ = at;
  return added;
}

}  // namespace rdmastat
