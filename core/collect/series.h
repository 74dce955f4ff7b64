#pragma once

#include <vector>

#include "model/record.h"
#include "model/total.h"

namespace rdmastat {

// The two clocks at one moment, which dates a reading of the steady one.
struct Calendar {
  Timestamp wall = std::chrono::system_clock::now();
  Instant steady = Clock::now();

  Timestamp date(Instant at) const { return wall - (steady - at); }
};

// A record as it is written, with what has to be remembered between collections. Its fields keep
// their positions for as long as it lives.
class Series {
 public:
  Series(Record record, std::uint64_t serial)
      : record_(std::move(record)), serial_(serial), tallies_(record_.fields.size()) {}

  std::uint64_t serial() const { return serial_; }
  Record& record() { return record_; }
  const Record& record() const { return record_; }

  // The position of the field that has the name of `like`, which is added if need be.
  std::size_t place(const Field& like, std::size_t guess);

  // Takes the kernel's values in `raw` to the fields at `places`, correcting wraps and dips.
  void take(const Record& raw, std::span<const std::size_t> places, Siblings siblings, Instant at);

  // Sets one value as it is.
  void put(std::size_t place, std::uint64_t value, Instant at);

  // Drops the values of the last collection.
  void clear();

  bool is_fresh() const { return is_fresh_; }
  Instant read_at() const { return read_at_; }
  bool was_reset() const { return was_reset_; }

  // By the last reading of each, so that a failed read does not hide one.
  std::size_t count_saturated() const;

 private:
  struct Tally {
    Total total;
    Value last;
    Instant at{};
  };

  Record record_;
  std::uint64_t serial_;        // unique in its table
  std::vector<Tally> tallies_;  // by field
  Instant read_at_{};
  bool is_fresh_ = false;
  bool was_reset_ = false;
};

}  // namespace rdmastat
