#include <algorithm>

#include "health/checks.h"
#include "model/text.h"

namespace rdmastat {
namespace {

struct PauseDirection {
  std::string_view time_field;
  std::string_view frame_field;
  std::string_view what;
  std::string_view step;
  bool can_storm;
};

constexpr auto kPauseDirections = std::to_array<PauseDirection>({
    {"pause_rx_us", "pause_rx", "paused by the switch (rx)",
     "look for congestion or a slow receiver downstream", false},
    {"pause_tx_us", "pause_tx", "pausing the switch (tx)",
     "this host drains slowly, so check its PCIe link and memory", true},
});

void name_owners(const PortFacts& facts, Verdict& verdict) {
  if (verdict.level != Level::kFine && !facts.owners.empty())
    verdict.append("; owners: {}", facts.owners);
}

void judge_pauses(const PortFacts& facts, const Record* record, const PauseDirection& direction,
                  double limit, Verdict& verdict) {
  const Rise time = verdict.rise_of(record, direction.time_field);
  if (time.is_known()) {
    // Some drivers refresh these once a second, so a short interval alone can show any share. One
    // far above 1 is a jump of the counter, and says nothing about a storm.
    const auto window = facts.pause_windows.find(record->find(direction.time_field));
    const double sustained =
        events_a_second(window != facts.pause_windows.end() ? window->second : time);
    const double share = std::min({time.per_second() / 1e6, sustained / 1e6, 1.0});
    const bool is_storm = direction.can_storm && share >= 0.95 && time.per_second() <= 2e6;
    if (!verdict.exceeds(share, limit)) return;
    verdict.raise(is_storm ? Level::kCritical : Level::kWarning, share, record,
                  "{}{} {:.1f}% of the time; {}", is_storm ? "pause storm: " : "", direction.what,
                  share * 100, direction.step);
    return;
  }
  // For a driver that counts no pause time. The limit moves along with the threshold.
  constexpr double kFramesAtDefaultLimit = 2000;
  const double scale = kChecks[index_of(CheckId::kPfcPause)].threshold / kFramesAtDefaultLimit;
  const double frames = events_a_second(verdict.rise_of(record, direction.frame_field));
  if (verdict.exceeds(frames * scale, limit)) {
    verdict.raise(Level::kWarning, frames * scale, record, "{} with {:.0f} frames a second; {}",
                  direction.what, frames, direction.step);
  }
}

void judge_watchdog(const Record* record, std::string_view field, Level level, Verdict& verdict) {
  const Rise rise = verdict.rise_of(record, field);
  if (rise.events == 0) return;
  verdict.raise(level, 2, record,
                "pause storm: the adapter stalled while pausing the switch (tx), {} times by {}; "
                "check its PCIe link and firmware",
                rise.events, field);
}

}  // namespace

Rise slide_window(Rise window, Rise rise) {
  const Duration kept = std::clamp<Duration>(std::chrono::seconds(1) - rise.over, {}, window.over);
  if (kept == Duration{}) return rise;
  const double events = window.per_second() * to_seconds(kept);
  return {static_cast<std::uint64_t>(events) + rise.events, kept + rise.over};
}

void check_pfc_pause(const PortFacts& facts, double share, Verdict& verdict) {
  for (const PauseDirection& direction : kPauseDirections) {
    for (const Record* priority : facts.priorities)
      judge_pauses(facts, priority, direction, share, verdict);
    for (const Record* link : facts.links) judge_pauses(facts, link, direction, share, verdict);
  }
  for (const Record* link : facts.links)
    judge_watchdog(link, "pause_storm", Level::kCritical, verdict);
  for (const Record* statistics : facts.statistics) {
    judge_watchdog(statistics, "tx_pause_storm_warning_events", Level::kWarning, verdict);
  }
  name_owners(facts, verdict);
}

void check_lossless_drop(const PortFacts& facts, double rate, Verdict& verdict) {
  for (const Record* record : facts.priorities) {
    const auto settings = facts.lossless.find(record->label("netdev"));
    if (settings == facts.lossless.end()) continue;
    const Rise rise = verdict.rise_of(record, "wire_rx_discards");
    const bool is_lossless =
        settings->second[to_number<unsigned>(record->label("priority")).value_or(0)];
    if (!is_lossless || !verdict.exceeds(events_a_second(rise), rate)) continue;
    verdict.raise(Level::kWarning, events_a_second(rise), record,
                  "{} frames dropped in {:.1f} s although PFC is on; compare the PFC and buffer "
                  "settings with the switch's",
                  rise.events, to_seconds(rise.over));
  }
  name_owners(facts, verdict);
}

void check_retransmits(const PortFacts& facts, double rate, Verdict& verdict) {
  std::string_view cause;
  const double timeouts = events_a_second(verdict.rise_of(facts.port, "retransmit_timeout"));
  if (verdict.exceeds(timeouts, rate)) {
    cause = "retransmit_timeout";
    verdict.raise(Level::kWarning, 1, nullptr,
                  "{:.1f} timeouts a second against a limit of {:g}; look for drops on the path",
                  timeouts, rate);
  }
  for (const std::string_view name : {"retry_exceeded", "rnr_retry_exceeded"}) {
    const Rise rise = verdict.rise_of(facts.port, name);
    if (rise.events > 0 &&
        verdict.raise(Level::kWarning, 2, nullptr,
                      "{} operations used up their retries ({}); check the peer and the path to it",
                      rise.events, name)) {
      cause = name;
    }
  }
  if (verdict.level == Level::kFine) return;

  const auto share_of = [&](const Record* record) { return verdict.rise_of(record, cause).events; };
  const auto worst = std::ranges::max_element(facts.owner_counters, {}, share_of);
  if (worst != facts.owner_counters.end() && share_of(*worst) > 0) {
    verdict.append("; most by {}", (*worst)->label("owner"));
  }
  name_owners(facts, verdict);
}

}  // namespace rdmastat
