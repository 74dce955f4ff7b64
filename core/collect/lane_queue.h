#pragma once

#include <array>

#include "collect/lane.h"

namespace rdmastat {

// The lanes that wait for a worker, and the rules for which of them may start.
class LaneQueue {
 public:
  // The lanes that are running now.
  class Load {
   public:
    explicit Load(Duration timeout) : timeout_(timeout) {}
    void add(LaneKind kind, Duration age, Duration usual);

    // How many more of this kind may start.
    std::size_t room_for(LaneKind kind) const;
    bool is_rtnl_jammed() const;

   private:
    Duration timeout_;
    std::array<std::size_t, kLaneKinds> recent_{};
    std::size_t under_rtnl_ = 0;
  };

  void push(std::shared_ptr<Lane> lane);

  // Null if none may start.
  std::shared_ptr<Lane> pop(const Load& load);

  std::size_t startable(const Load& load) const;
  bool empty() const;

  // What those that may start, and those behind them, took the last time.
  Duration expected_work(const Load& load) const;

  // Makes the lanes idle that only serve the collection that has ended. Slow ones stay.
  void withdraw_fast_lanes();

 private:
  struct Fifo {
    Lanes lanes;
    std::size_t next = 0;
    Duration work{};

    std::size_t size() const { return lanes.size() - next; }
  };

  std::array<Fifo, kLaneKinds> by_kind_;
};

}  // namespace rdmastat
