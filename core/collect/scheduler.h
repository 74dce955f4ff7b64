#pragma once

#include "collect/journal.h"
#include "collect/pool.h"

namespace rdmastat {

// Decides which lanes run in a collection, and which of their results count.
class Scheduler {
 public:
  Scheduler(const Config& config, Journal& journal)
      : timeout_(config.timeout), slow_interval_(config.slow_interval), journal_(journal) {}

  // Runs those of `lanes` that are due and idle, and sets the outcome of every one. A result that
  // came too late for an earlier collection is dropped, unless it is slow or a survey.
  void run(const Lanes& lanes, Instant deadline, Callback<bool(Duration)> should_hurry);

 private:
  bool prepare(Lane& lane, Instant now);
  void take_back(Lane& lane, bool is_wanted);
  Outcome outcome_without_answer(const Lane& lane, Instant now) const;

  Duration timeout_;
  Duration slow_interval_;
  Journal& journal_;
  Pool pool_{timeout_};
  Lanes due_;
};

}  // namespace rdmastat
