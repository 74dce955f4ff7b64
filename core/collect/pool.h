#pragma once

#include <memory>

#include "collect/lane.h"

namespace rdmastat {

// The worker threads. As few wake as the work needs, since each wake-up costs more than a read. One
// that is stuck is left to its lane and replaced.
class Pool {
 public:
  struct Wait {
    Instant deadline;       // for the lanes of every collection
    Instant slow_deadline;  // for the slow ones, which then go on unawaited
    Callback<bool(Duration)> should_hurry;
  };

  // Starts no thread. `timeout` is the measure for what counts as stuck.
  explicit Pool(Duration timeout);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  // Joins the idle workers, and leaves the busy ones to end by themselves.
  ~Pool();

  // Runs these idle lanes, leaders before their followers, and waits for them. Afterwards each is
  // done, still out, or idle again if it never started.
  void run(const Lanes& lanes, const Wait& wait);

 private:
  class Crew;
  std::shared_ptr<Crew> crew_;
};

}  // namespace rdmastat
