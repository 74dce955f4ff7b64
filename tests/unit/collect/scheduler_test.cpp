#include "collect/scheduler.h"

#include <gtest/gtest.h>

#include <condition_variable>
#include <thread>

namespace rdmastat {
namespace {

// Stands for a device that answers only while it is open.
class Gate {
 public:
  explicit Gate(bool is_open) : is_open_(is_open) {}

  void pass() {
    std::unique_lock lock(mutex_);
    ++callers_;
    changed_.notify_all();
    changed_.wait(lock, [&] { return is_open_; });
  }
  void open() {
    const std::scoped_lock lock(mutex_);
    is_open_ = true;
    changed_.notify_all();
  }
  int callers() {
    const std::scoped_lock lock(mutex_);
    return callers_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool is_open_;
  int callers_ = 0;
};

// Its one value is the number of the read that it came from.
class GatedSource : public Source {
 public:
  explicit GatedSource(std::shared_ptr<Gate> gate) : Source(nullptr), gate_(std::move(gate)) {
    batch().records.push_back({.fields = {{"read"}}});
  }
  void read(Channels& /*channels*/) override {
    gate_->pass();
    batch().records[0].fields[0].value = ++reads_;
  }

 private:
  std::shared_ptr<Gate> gate_;
  std::uint64_t reads_ = 0;
};

class ThreadsScheduler : public testing::Test {
 protected:
  struct Probe {
    std::shared_ptr<Gate> gate;
    std::shared_ptr<Lane> lane;

    Value fresh_value() const {
      const Reading& reading = *lane->readings[0];
      return reading.is_fresh ? reading.source->batch().records[0].value("read") : Value();
    }
    void finish() const {
      gate->open();
      while (lane->state != Lane::State::kDone) std::this_thread::yield();
    }
  };

  ~ThreadsScheduler() override {
    for (const Probe& probe : probes_) probe.gate->open();
  }

  Probe add(LaneKind kind, bool answers, const Probe* leader = nullptr) {
    Probe probe{std::make_shared<Gate>(answers), std::make_shared<Lane>(kind)};
    probe.lane->readings = {std::make_shared<Reading>(
        Reading{std::make_unique<GatedSource>(probe.gate), SourceId::kCounters})};
    if (leader != nullptr) probe.lane->leader = leader->lane;
    lanes_.push_back(probe.lane);
    return probes_.emplace_back(probe);
  }

  // Never by the clock: the wait ends when the lanes do, or once `is_settled` holds.
  void run(Callback<bool()> is_settled) {
    scheduler_->run(lanes_, Clock::now() + std::chrono::hours(1),
                    [&](Duration) { return is_settled(); });
  }
  void run() {
    run([] { return false; });
  }

  void set_timeout(Duration timeout) { scheduler_.emplace(Config{.timeout = timeout}, journal_); }
  void shut_down() { scheduler_.reset(); }

 private:
  Journal journal_;
  std::optional<Scheduler> scheduler_{std::in_place, Config{.timeout = std::chrono::hours(1)},
                                      journal_};
  Lanes lanes_;
  std::vector<Probe> probes_;
};

TEST_F(ThreadsScheduler, AStuckLaneIsNotAwaitedOrAskedAgainAndItsLateAnswerIsDropped) {
  const Probe stuck = add(LaneKind::kDirect, false);
  const Probe well = add(LaneKind::kDirect, true);
  run([&] { return well.lane->state == Lane::State::kDone; });
  for (std::uint64_t round = 2; round <= 50; ++round) {
    run();
    ASSERT_EQ(well.fresh_value(), round);
    ASSERT_EQ(stuck.lane->outcome, Outcome::kStuck);
  }
  stuck.finish();
  EXPECT_EQ(stuck.gate->callers(), 1);
  run();
  EXPECT_EQ(stuck.fresh_value(), 2U);
}

TEST_F(ThreadsScheduler, NoLockIsTakenForADeviceThatDoesNotAnswer) {
  const Probe leader = add(LaneKind::kDirect, false);
  const Probe follower = add(LaneKind::kLocked, true, &leader);
  run([&] { return leader.gate->callers() == 1; });
  run();
  EXPECT_EQ(follower.lane->outcome, Outcome::kMissed);
  leader.finish();
  EXPECT_EQ(follower.gate->callers(), 0);
  run();
  EXPECT_EQ(follower.fresh_value(), 1U);
}

TEST_F(ThreadsScheduler, ASlowAnswerIsKeptForTheNextCollectionAndNotRepeated) {
  const Probe slow = add(LaneKind::kSlow, false);
  run([&] { return slow.gate->callers() == 1; });
  EXPECT_EQ(slow.lane->outcome, Outcome::kNothing);
  slow.finish();
  run();
  EXPECT_EQ(slow.fresh_value(), 1U);
  run();
  EXPECT_EQ(slow.fresh_value(), std::nullopt);
  EXPECT_EQ(slow.gate->callers(), 1);
}

TEST_F(ThreadsScheduler, AStuckLockTakesOnlyEightThreadsAlong) {
  set_timeout(std::chrono::milliseconds(16));
  const auto locked = [&] {
    std::vector<Probe> probes(40);
    for (Probe& probe : probes) probe = add(LaneKind::kLocked, false);
    return probes;
  }();
  const Probe direct = add(LaneKind::kDirect, true);
  const auto waiting = [&] {
    return std::ranges::count_if(locked, [](const Probe& p) { return p.gate->callers() > 0; });
  };
  run([&] { return waiting() >= 8 && direct.lane->state == Lane::State::kDone; });
  run();
  EXPECT_EQ(direct.fresh_value(), 2U);
  EXPECT_EQ(waiting(), 8);
}

TEST_F(ThreadsScheduler, ALockedLaneThatWasMissedGoesFirst) {
  const Probe leader = add(LaneKind::kDirect, true);
  const Probe first = add(LaneKind::kLocked, false, &leader);
  const Probe second = add(LaneKind::kLocked, false, &leader);
  run([&] { return first.gate->callers() == 1; });
  EXPECT_EQ(second.lane->outcome, Outcome::kMissed);
  first.finish();
  run([&] { return first.gate->callers() == 2 || second.gate->callers() == 1; });
  EXPECT_EQ(first.gate->callers(), 1);
  EXPECT_EQ(second.gate->callers(), 1);
}

TEST_F(ThreadsScheduler, ShutdownLeavesAStuckLaneToEndByItself) {
  const Probe stuck = add(LaneKind::kDirect, false);
  run([&] { return stuck.gate->callers() == 1; });
  shut_down();
  stuck.finish();
  EXPECT_EQ(stuck.lane->readings[0]->source->batch().records[0].value("read"), 1U);
}

}  // namespace
}  // namespace rdmastat
