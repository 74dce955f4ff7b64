#include "health/health_line.h"

#include <algorithm>
#include <cmath>

namespace rdmastat {
namespace {

bool counts_collections(CheckId id) {
  return id == CheckId::kPortsMissing || id == CheckId::kPortDown || id == CheckId::kSourceStalled;
}

}  // namespace

void HealthLine::take_verdict(Court& court, CheckId id, double threshold) {
  Alarm& alarm = alarms_[id];
  const unsigned streak = counts_collections(id) ? static_cast<unsigned>(std::ceil(threshold)) : 1;
  if (alarm.update(court.verdict, streak)) court.events.add(finding(id, alarm));
  record_.fields[index_of(id)].value = alarm.value();
}

Finding HealthLine::finding(CheckId id, const Alarm& alarm) const {
  Record tagged{.labels = record_.labels};
  tagged.set_label("netdev", alarm.netdev());
  tagged.set_label("priority", alarm.priority());
  const std::string text = alarm.level() != Level::kFine
                               ? alarm.text()
                               : std::string(kChecks[index_of(id)].name) + " has cleared";
  return {id, alarm.level(), tagged.labels, place_of(tagged.labels) + ": " + text};
}

Record& HealthLine::record() {
  Value worst;
  for (const auto& [id, alarm] : alarms_) worst = std::max(worst, alarm.value());
  record_.fields.back().value = worst;
  return record_;
}

void HealthLine::add_findings(std::vector<Finding>& findings) const {
  for (const auto& [id, alarm] : alarms_) {
    if (alarm.level() != Level::kFine) findings.push_back(finding(id, alarm));
  }
}

}  // namespace rdmastat
