#include "collect/source_rows.h"

#include <utility>

namespace rdmastat {
namespace {

// The fields of rdma_source in the catalogue.
enum SourcePlace : std::size_t { kOkPlace, kStalledPlace, kFailingPlace, kDurationPlace };

struct SourceState {
  bool is_fresh = false;
  bool is_stalled = false;
  bool has_fast_lane = false;
  std::uint64_t failing = 0;
  Duration duration{};
  Duration cadence{};

  void add(const Lane& lane, const Reading& reading) {
    is_fresh |= reading.is_fresh;
    is_stalled |= lane.outcome == Outcome::kStuck || lane.outcome == Outcome::kMissed;
    has_fast_lane |= !is_slow(lane.kind);
    failing += reading.failing;
    if (reading.is_fresh) duration += reading.duration;
    cadence = std::max(cadence, lane.cadence);
  }
};

}  // namespace

void SourceRows::bind(SeriesTable& table) {
  for (const Feed& feed : table.feeds()) {
    if (!feed.reading->id) continue;
    const std::size_t id = index_of(*feed.reading->id);
    if (rows_[id]) continue;
    rows_[id] = table.series(FamilyId::kSource, {{"source", std::string(kSourceNames[id])}});
  }
}

void SourceRows::update(const std::vector<Feed>& feeds, Instant now) {
  std::array<SourceState, kSourceNames.size()> states{};
  for (const Feed& feed : feeds) {
    const Reading& reading = *feed.reading;
    if (reading.id && !reading.is_absent) states[index_of(*reading.id)].add(*feed.lane, reading);
  }
  for (std::size_t id = 0; id < states.size(); ++id) {
    const SourceState& state = states[id];
    const bool was_stalled = std::exchange(were_stalled_[id], state.is_stalled);
    if (!state.is_fresh && !state.is_stalled && !was_stalled) continue;
    Series& row = *rows_[id];
    row.put(kOkPlace, !state.is_stalled && state.failing == 0 ? 1 : 0, now);
    row.put(kStalledPlace, state.is_stalled ? 1 : 0, now);
    row.record().cadence = state.has_fast_lane ? Duration{} : state.cadence;
    if (!state.is_fresh) continue;
    row.put(kFailingPlace, state.failing, now);
    row.put(kDurationPlace, to_microseconds(state.duration), now);
  }
}

}  // namespace rdmastat
