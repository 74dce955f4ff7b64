#pragma once

#include <map>

#include "config/config.h"
#include "health/alarm.h"
#include "health/events.h"

namespace rdmastat {

// What the lines of one collection share.
struct Court {
  explicit Court(const Config& settings) : config(settings) {}

  const Config& config;
  Verdict verdict;
  Events events;
  Instant now{};
};

// One rdma_health line: the alarms of the host, of a device or of a port.
class HealthLine {
 public:
  void set_label(std::string_view key, std::string_view value) { record_.set_label(key, value); }

  // Runs `check(threshold, verdict)` unless that check is off.
  template <typename Check>
  void judge(Court& court, CheckId id, Check check) {
    const std::optional<double> threshold = court.config.thresholds[index_of(id)];
    if (!threshold) return;
    court.verdict.reset();
    check(*threshold, court.verdict);
    take_verdict(court, id, *threshold);
  }

  // The line after all of its checks. It has no values if none of them could tell.
  Record& record();

  // For a subject that is no longer watched: an event clears each level that stands.
  void withdraw(Court& court) const;

  void add_findings(std::vector<Finding>& findings) const;

 private:
  void take_verdict(Court& court, CheckId id, double threshold);
  Finding finding(CheckId id, const Alarm& alarm, Level level) const;

  Record record_ = make_record(FamilyId::kHealth);
  std::map<CheckId, Alarm> alarms_;
};

}  // namespace rdmastat
