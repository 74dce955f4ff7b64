#include "collect/lane_queue.h"

#include <algorithm>

namespace rdmastat {
namespace {

struct Admission {
  std::size_t at_once;
  double patience;  // in timeouts: this long overdue, a lane no longer keeps others waiting
};

// RTNL serves one caller at a time anyway, and more waiters would only delay the host's own work.
// The slow lanes must leave most workers to the counters.
constexpr std::array<Admission, kLaneKinds> kAdmission = {{
    {SIZE_MAX, 0},
    {SIZE_MAX, 0},
    {1, 1.0 / 16},
    {3, 1.0 / 4},
    {1, 1.0 / 16},
    {2, 4},
}};

// While RTNL is stuck, each lane that asks for it takes a thread along.
constexpr std::size_t kMostUnderRtnl = 8;

}  // namespace

void LaneQueue::Load::add(LaneKind kind, Duration age, Duration usual) {
  if (takes_rtnl(kind)) ++under_rtnl_;
  if (age - 2 * usual >= timeout_ * kAdmission[index_of(kind)].patience) return;
  ++recent_[index_of(takes_rtnl(kind) ? LaneKind::kLocked : kind)];
}

bool LaneQueue::Load::is_rtnl_jammed() const { return under_rtnl_ >= kMostUnderRtnl; }

std::size_t LaneQueue::Load::room_for(LaneKind kind) const {
  if (takes_rtnl(kind) && is_rtnl_jammed()) return 0;
  const std::size_t index = index_of(takes_rtnl(kind) ? LaneKind::kLocked : kind);
  return kAdmission[index].at_once - std::min(recent_[index], kAdmission[index].at_once);
}

void LaneQueue::push(std::shared_ptr<Lane> lane) {
  Fifo& fifo = by_kind_[index_of(lane->kind)];
  fifo.work += lane->usual_duration;
  fifo.lanes.push_back(std::move(lane));
}

std::shared_ptr<Lane> LaneQueue::pop(const Load& load) {
  for (std::size_t kind = 0; kind < kLaneKinds; ++kind) {
    Fifo& fifo = by_kind_[kind];
    if (fifo.size() == 0 || load.room_for(static_cast<LaneKind>(kind)) == 0) continue;
    if (takes_rtnl(static_cast<LaneKind>(kind))) {
      // Where a collection has no time for all, they take turns.
      const auto waiting = std::span(fifo.lanes).subspan(fifo.next);
      const auto last_start = [](const auto& lane) { return lane->started.load(); };
      std::swap(waiting.front(), *std::ranges::min_element(waiting, {}, last_start));
    }
    fifo.work -= fifo.lanes[fifo.next]->usual_duration;
    return std::move(fifo.lanes[fifo.next++]);
  }
  return nullptr;
}

std::size_t LaneQueue::startable(const Load& load) const {
  std::size_t count = 0;
  for (std::size_t kind = 0; kind < kLaneKinds; ++kind) {
    count += std::min(by_kind_[kind].size(), load.room_for(static_cast<LaneKind>(kind)));
  }
  return count;
}

bool LaneQueue::empty() const {
  return std::ranges::all_of(by_kind_, [](const Fifo& fifo) { return fifo.size() == 0; });
}

Duration LaneQueue::expected_work(const Load& load) const {
  Duration work{};
  for (std::size_t kind = 0; kind < kLaneKinds; ++kind) {
    if (load.room_for(static_cast<LaneKind>(kind)) > 0) work += by_kind_[kind].work;
  }
  return work;
}

void LaneQueue::withdraw_fast_lanes() {
  for (std::size_t kind = 0; kind < kLaneKinds; ++kind) {
    Fifo& fifo = by_kind_[kind];
    std::erase(fifo.lanes, nullptr);
    fifo.next = 0;
    if (is_slow(static_cast<LaneKind>(kind))) continue;
    for (const std::shared_ptr<Lane>& lane : fifo.lanes) lane->state = Lane::State::kIdle;
    fifo.lanes.clear();
    fifo.work = {};
  }
}

}  // namespace rdmastat
