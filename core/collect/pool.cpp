#include "collect/pool.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "collect/lane_queue.h"
#include "collect/worker_thread.h"

namespace rdmastat {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kMostWorkers = 14;   // with the binary's two other threads, 16
constexpr Duration kWorkPerWorker = 12ms;  // more than this is worth waking another for
constexpr Duration kLongestTick = 50ms;

std::size_t worker_limit() {
  constexpr long kHostDescriptors = 16;
  const long affordable = (descriptor_limit() - kHostDescriptors) / Channels::kDescriptors;
  return static_cast<std::size_t>(std::clamp(affordable, 1L, long{kMostWorkers}));
}

}  // namespace

// Shared with the workers, since a stuck one outlives the pool.
class Pool::Crew : public std::enable_shared_from_this<Crew> {
 public:
  explicit Crew(Duration timeout) : timeout_(timeout) { asleep_.reserve(limit_); }

  void run(const Lanes& lanes, const Wait& wait) {
    Lock lock(mutex_);
    progress_at_ = Clock::now();
    submit(lanes, wait.slow_deadline - progress_at_);
    for (Instant now = progress_at_;; now = Clock::now()) {
      staff(now);
      if (to_wake_count_ > 0) {
        unlock_and_wake(lock);
        lock.lock();
      }
      const Instant end = awaited_fast_ > 0 ? wait.deadline : wait.slow_deadline;
      if (awaited_fast_ + awaited_slow_ == 0 || now >= end) break;
      const Instant tick = now + (queue_.empty() ? kLongestTick : tick_);
      if (finished_.wait_until(lock, std::min(end, tick)) == std::cv_status::no_timeout) continue;
      const Duration quiet = Clock::now() - progress_at_;
      lock.unlock();
      const bool must_hurry = wait.should_hurry(quiet);
      lock.lock();
      if (must_hurry) break;
    }
    withdraw(lanes);
  }

  void disband() {
    std::vector<std::thread> idle;
    {
      const Lock lock(mutex_);
      is_disbanded_ = true;
      for (const std::shared_ptr<WorkerThread>& worker : workers_) {
        if (worker->lane) {
          worker->thread.detach();
        } else {
          idle.push_back(std::move(worker->thread));
          worker->wake();
        }
      }
    }
    for (std::thread& thread : idle) thread.join();
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // A thread that is woken under the mutex would only go back to sleep on it.
  void unlock_and_wake(Lock& lock) {
    const std::array<WorkerThread*, kMostWorkers> workers = to_wake_;
    const std::size_t count = std::exchange(to_wake_count_, 0);
    const bool must_wake_caller = std::exchange(must_wake_caller_, false);
    lock.unlock();
    for (WorkerThread* worker : std::span(workers).first(count)) worker->wake();
    if (must_wake_caller) finished_.notify_one();
  }

  void submit(const Lanes& lanes, Duration slow_patience) {
    const bool is_rtnl_jammed = load(progress_at_).is_rtnl_jammed();
    for (const std::shared_ptr<Lane>& lane : lanes) {
      if (takes_rtnl(lane->kind) && is_rtnl_jammed) continue;
      if (lane->leader && lane->leader->awaited_in != round_) continue;
      lane->state = Lane::State::kQueued;
      if (!is_slow(lane->kind) || lane->usual_duration <= slow_patience) {
        lane->awaited_in = round_;
        ++awaited(*lane);
      }
      if (lane->leader) {
        lane->leader->followers.push_back(lane);
      } else {
        queue_.push(lane);
      }
    }
  }

  void withdraw(const Lanes& lanes) {
    for (const std::shared_ptr<Lane>& lane : lanes) {
      for (const std::shared_ptr<Lane>& waiting : lane->followers) {
        waiting->state = Lane::State::kIdle;
      }
      lane->followers.clear();
    }
    queue_.withdraw_fast_lanes();
    awaited_fast_ = awaited_slow_ = 0;
    ++round_;
  }

  std::size_t& awaited(const Lane& lane) {
    return is_slow(lane.kind) ? awaited_slow_ : awaited_fast_;
  }

  static Duration age(const WorkerThread& worker, Instant now) {
    return worker.lane ? now - worker.lane->started.load() : Duration{};
  }

  LaneQueue::Load load(Instant now) const {
    LaneQueue::Load running(timeout_);
    for (const std::shared_ptr<WorkerThread>& worker : workers_) {
      if (worker->lane) running.add(worker->lane->kind, age(*worker, now), worker->expected);
    }
    return running;
  }

  // Those that count towards the limit: all but the stuck.
  std::size_t headcount(Instant now) const {
    return static_cast<std::size_t>(std::ranges::count_if(
        workers_, [&](const auto& worker) { return age(*worker, now) < timeout_ / 4; }));
  }

  // Wakes or starts as many workers as the queue is worth.
  void staff(Instant now) {
    if (queue_.empty()) return;
    const LaneQueue::Load running = load(now);
    const std::size_t startable = queue_.startable(running);
    if (startable == 0) return;
    Duration work = queue_.expected_work(running);
    std::size_t busy = 0;
    std::size_t waking = 0;
    std::size_t held_up = 0;
    for (const std::shared_ptr<WorkerThread>& worker : workers_) {
      if (!worker->lane) {
        waking += worker->is_asleep ? 0U : 1U;
      } else if (!is_slow(worker->lane->kind) && worker->lane->awaited_in == round_) {
        const bool is_held_up = age(*worker, now) >= tick_;
        ++(is_held_up ? held_up : busy);
        if (!is_held_up) work += worker->expected;
      }
    }
    // Devices tend to hang together, so the workers double for as long as all are held up.
    const std::size_t worth =
        std::max(static_cast<std::size_t>(work / kWorkPerWorker) + 1, held_up);
    const std::size_t wanted = std::min(busy + startable, worth);
    for (std::size_t count = busy + waking; count < wanted && add_worker(now);) ++count;
  }

  bool add_worker(Instant now) {
    if (is_disbanded_ || to_wake_count_ == to_wake_.size()) return false;
    if (!asleep_.empty()) {
      // The last to fall asleep has its sockets open and its memory in the cache.
      asleep_.back()->is_asleep = false;
      to_wake_[to_wake_count_++] = asleep_.back();
      asleep_.pop_back();
      return true;
    }
    if (headcount(now) >= limit_) return false;
    try {
      workers_.reserve(workers_.size() + 1);
      auto worker = std::make_shared<WorkerThread>();
      worker->start([crew = shared_from_this(), worker] { crew->serve(worker); });
      workers_.push_back(std::move(worker));
      return true;
    } catch (const std::exception&) {  // out of threads or memory: the others have to do
      return false;
    }
  }

  void serve(const std::shared_ptr<WorkerThread>& worker) {
    Channels channels;
    Lock lock(mutex_);
    for (Instant now = Clock::now(); !is_disbanded_;) {
      if (headcount(now) > limit_) {  // it was stuck, and has been replaced
        worker->thread.detach();
        std::erase(workers_, worker);
        break;
      }
      worker->lane = queue_.pop(load(now));
      if (worker->lane) {
        now = work(*worker, channels, lock, now);
        continue;
      }
      worker->is_asleep = true;
      asleep_.push_back(worker.get());
      unlock_and_wake(lock);
      worker->sleep();
      lock.lock();
      now = Clock::now();
    }
    unlock_and_wake(lock);
  }

  Instant work(WorkerThread& worker, Channels& channels, Lock& lock, Instant now) {
    Lane& lane = *worker.lane;
    worker.expected = lane.usual_duration;
    lane.started = now;
    lane.state = Lane::State::kRunning;
    const bool leads = !lane.followers.empty();
    unlock_and_wake(lock);
    now = lane.run(channels, [&](Instant answered_at) {
      if (!leads) return;
      lock.lock();
      release_followers(lane);
      staff(answered_at);
      unlock_and_wake(lock);
    });
    lock.lock();
    lane.state = Lane::State::kDone;
    progress_at_ = now;
    if (lane.awaited_in == round_ && --awaited(lane) == 0) must_wake_caller_ = true;
    const bool has_followers = release_followers(lane);
    worker.lane.reset();
    if (has_followers) staff(now);
    return now;
  }

  bool release_followers(Lane& lane) {
    const bool has_any = !lane.followers.empty();
    for (std::shared_ptr<Lane>& follower : lane.followers) queue_.push(std::move(follower));
    lane.followers.clear();
    return has_any;
  }

  const Duration timeout_;
  // After this long in one lane, the queue no longer counts on a worker.
  const Duration tick_ = std::clamp<Duration>(timeout_ / 64, 2ms, kLongestTick);
  const std::size_t limit_ = worker_limit();

  std::mutex mutex_;  // for all below; never held during a read
  std::condition_variable finished_;
  LaneQueue queue_;
  std::vector<std::shared_ptr<WorkerThread>> workers_;
  std::vector<WorkerThread*> asleep_;
  std::array<WorkerThread*, kMostWorkers> to_wake_{};
  std::size_t to_wake_count_ = 0;
  bool must_wake_caller_ = false;
  std::uint64_t round_ = 1;
  std::size_t awaited_fast_ = 0;
  std::size_t awaited_slow_ = 0;
  Instant progress_at_{};
  bool is_disbanded_ = false;
};

Pool::Pool(Duration timeout) : crew_(std::make_shared<Crew>(timeout)) {}
Pool::~Pool() { crew_->disband(); }
void Pool::run(const Lanes& lanes, const Wait& wait) { crew_->run(lanes, wait); }

}  // namespace rdmastat
