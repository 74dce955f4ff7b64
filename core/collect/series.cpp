#include "collect/series.h"

#include <algorithm>
#include <utility>

namespace rdmastat {
namespace {

// A name that no table knows may be a gauge, so holding its high mark could be wrong.
bool is_corrected(const Field& field) {
  return field.spec != nullptr && field.kind == Kind::kCounter;
}

}  // namespace

std::size_t Series::place(const Field& like, std::size_t guess) {
  std::vector<Field>& fields = record_.fields;
  std::size_t found = guess;
  if (guess >= fields.size() || fields[guess].name != like.name) {
    found = static_cast<std::size_t>(std::ranges::find(fields, like.name, &Field::name) -
                                     fields.begin());
  }
  if (found == fields.size()) {
    fields.push_back({.name = like.name, .kind = like.kind});
    tallies_.emplace_back();
  }
  if (like.spec != nullptr) fields[found].spec = like.spec;
  return found;
}

void Series::take(const Record& raw, std::span<const std::size_t> places, Siblings siblings,
                  Instant at) {
  // Counters that are read together are reset together, so one clear reset rules out a wrap.
  for (std::size_t i = 0; i < places.size() && !siblings.were_reset; ++i) {
    const Field& field = raw.fields[i];
    const Total& total = tallies_[places[i]].total;
    siblings.were_reset = field.value && is_corrected(field) && *field.value < total.value() &&
                          total.peek(*field.spec, *field.value, at, siblings) == Step::kReset;
  }
  was_reset_ |= siblings.were_reset;

  for (std::size_t i = 0; i < places.size(); ++i) {
    const Field& field = raw.fields[i];
    if (!field.value) continue;
    Total& total = tallies_[places[i]].total;
    if (is_corrected(field)) total.advance(*field.spec, *field.value, at, siblings);
    put(places[i], is_corrected(field) ? total.value() : *field.value, at);
  }
  if (!raw.texts.empty()) {
    record_.texts = raw.texts;
    is_fresh_ = true;
    read_at_ = at;
  }
}

void Series::put(std::size_t place, std::uint64_t value, Instant at) {
  Field& field = record_.fields[place];
  Tally& tally = tallies_[place];
  field.value = value;
  field.rise =
      tally.last && value >= *tally.last ? Rise{value - *tally.last, at - tally.at} : Rise{};
  tally.last = value;
  tally.at = at;
  is_fresh_ = true;
  read_at_ = at;
}

void Series::clear() {
  if (std::exchange(is_fresh_, false)) record_.clear_values();
  was_reset_ = false;
}

std::size_t Series::count_saturated() const {
  std::size_t count = 0;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    const CounterSpec* spec = record_.fields[i].spec;
    if (spec != nullptr && spec->is_stuck_at(tallies_[i].last.value_or(0))) ++count;
  }
  return count;
}

}  // namespace rdmastat
