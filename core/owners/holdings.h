#pragma once

#include <map>
#include <set>
#include <vector>

#include "owners/census.h"

namespace rdmastat {

// What one owner has on a device.
struct Holding {
  std::array<std::uint64_t, nldev::kResourceKinds.size()> counts{};
  std::uint64_t mr_bytes = 0;
  std::map<std::string, std::uint64_t>
      paging;  // increases of its MRs' counters since the last dump

  void add(const Holding& other);
};

using Holdings = std::map<Owner, Holding>;

// Keeps the `most` owners with the most objects, and adds the rest up as `other`.
void fold_smallest(Holdings& holdings, std::size_t most);

}  // namespace rdmastat
