#include "collect/lane_set.h"

#include <algorithm>

namespace rdmastat {

void LaneSet::set_sources(PlannedSources sources) {
  feeds_.clear();
  std::array<Readings, kLaneKinds> readings;
  for (PlannedSource& planned : sources) {
    std::shared_ptr<Lane>& lane = lanes_[index_of(planned.lane)];
    if (!lane) lane = std::make_shared<Lane>(planned.lane);
    auto reading = std::make_shared<Reading>(Reading{std::move(planned.source), planned.id});
    readings[index_of(planned.lane)].push_back(reading);
    feeds_.push_back({lane, std::move(reading)});
  }
  for (std::size_t kind = 0; kind < kLaneKinds; ++kind) {
    if (lanes_[kind]) lanes_[kind]->replacement = std::move(readings[kind]);
  }
}

std::shared_ptr<Lane> LaneSet::direct_lane() const {
  const std::shared_ptr<Lane>& lane = lanes_[index_of(LaneKind::kDirect)];
  return std::ranges::count(feeds_, lane, &Feed::lane) > 0 ? lane : nullptr;
}

void LaneSet::enlist(Lanes& lanes, const std::shared_ptr<Lane>& leader) const {
  for (const std::shared_ptr<Lane>& lane : lanes_) {
    if (!lane) continue;
    lane->leader = lane->kind == LaneKind::kDirect ? nullptr : leader;
    lanes.push_back(lane);
  }
}

}  // namespace rdmastat
