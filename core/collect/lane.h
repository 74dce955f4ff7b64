#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "model/callback.h"
#include "sources/source.h"

namespace rdmastat {

// In the order in which workers take them.
enum class LaneKind : std::uint8_t {
  kSurvey,      // finds out what a device has
  kDirect,      // in every collection, without a host-wide lock
  kLocked,      // in every collection, under RTNL
  kSlow,        // in every slow interval
  kSlowLocked,  // the same, under RTNL
  kDump,        // the same, or less often where it would take over 1% of the time
};
constexpr std::size_t kLaneKinds = index_of(LaneKind::kDump) + 1;

constexpr bool is_slow(LaneKind kind) { return kind >= LaneKind::kSlow; }
constexpr bool takes_rtnl(LaneKind kind) {
  return kind == LaneKind::kLocked || kind == LaneKind::kSlowLocked;
}

// A source, and how its last read went.
struct Reading {
  SourcePointer source;
  std::optional<SourceId> id{};  // under which rdma_source reports it

  // The worker's, like the batch.
  Instant at{};
  Duration duration{};

  // The collector's.
  bool is_fresh = false;  // the batch is for this collection
  bool is_absent = false;
  std::uint64_t failing = 0;
};
using Readings = std::vector<std::shared_ptr<Reading>>;

// What became of a lane in this collection.
enum class Outcome : std::uint8_t {
  kNothing,   // it was not due, or is slow and still at work
  kAnswered,  // its readings are fresh
  kMissed,    // it could not be started, because of another that is stuck
  kStuck,     // a read has not returned
};

// Sources that one worker reads in turn. A read that waits on firmware cannot be cancelled, so a
// lane that is out belongs to its worker, and is neither awaited nor queued again until it is back.
struct Lane {
  enum class State : std::uint8_t { kIdle, kQueued, kRunning, kDone };

  explicit Lane(LaneKind lane_kind) : kind(lane_kind) {}

  // Reads every source and returns the time. `on_answer` is called as soon as one has shown that
  // the device's firmware answers.
  Instant run(Channels& channels, Callback<void(Instant)> on_answer);

  const LaneKind kind;
  std::atomic<State> state{State::kIdle};
  std::atomic<Instant> started{};

  // The worker's while the lane is queued or running, else the collector's.
  Readings readings;
  Duration last_duration = Duration::max();
  // The shorter of the last two, so that one spell off the processor does not count.
  Duration usual_duration = std::chrono::milliseconds(1);

  // The collector's.
  std::optional<Readings> replacement;  // takes the place of `readings` once the lane is idle
  std::shared_ptr<Lane> leader;         // has to answer first, so that a hung NIC is left alone
  Outcome outcome = Outcome::kNothing;
  Instant due_at{};
  Duration cadence{};  // of a slow lane; zero until it has answered

  // The pool's.
  std::vector<std::shared_ptr<Lane>> followers;
  std::uint64_t awaited_in = 0;
};
using Lanes = std::vector<std::shared_ptr<Lane>>;

}  // namespace rdmastat
