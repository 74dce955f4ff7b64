#include "collect/stalls.h"

namespace rdmastat {

Stalls::Stalls(const Lanes& lanes, Duration timeout, Instant now) : started_by_(now - timeout / 3) {
  Instant last_answer{};
  for (const std::shared_ptr<Lane>& lane : lanes) {
    if (!takes_rtnl(lane->kind)) continue;
    const Instant started = lane->started;
    if (lane->outcome == Outcome::kAnswered && !lane->readings[0]->is_absent) {
      last_answer = std::max(last_answer, started);
    }
    if (lane->outcome != Outcome::kStuck) continue;
    if (first_under_rtnl_ == nullptr || started < first_under_rtnl_->started.load()) {
      first_under_rtnl_ = lane.get();
    }
  }
  is_rtnl_free_ = first_under_rtnl_ != nullptr && last_answer > first_under_rtnl_->started.load();
}

Stall Stalls::of(const Device& device) const {
  for (const Feed& feed : device.series.table().feeds()) {
    const Lane& lane = *feed.lane;
    // A dump can be slow on a device that is well.
    if (lane.outcome != Outcome::kStuck || lane.kind == LaneKind::kDump ||
        lane.started.load() > started_by_)
      continue;
    if (!takes_rtnl(lane.kind)) return Stall::kInDriver;
    if (is_rtnl_free_ || &lane == first_under_rtnl_) return Stall::kUnderRtnl;
  }
  return Stall::kNone;
}

}  // namespace rdmastat
