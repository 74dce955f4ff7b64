#pragma once

#include <array>

#include "collect/series_table.h"

namespace rdmastat {

struct PlannedSource {
  LaneKind lane;
  std::optional<SourceId> id;
  SourcePointer source;
};

// On each lane they are read in this order.
using PlannedSources = std::vector<PlannedSource>;

// The lanes of one device, interface or PCI node. They stay when its sources are replaced, so that
// nothing is sent after a read that is stuck.
class LaneSet {
 public:
  void set_sources(PlannedSources sources);

  // Without labels.
  const std::vector<Feed>& feeds() const { return feeds_; }

  // Null if no source runs there.
  std::shared_ptr<Lane> direct_lane() const;

  // Appends the lanes. Those that reach the firmware by a lock, or slowly, wait for `leader`.
  void enlist(Lanes& lanes, const std::shared_ptr<Lane>& leader) const;

 private:
  std::array<std::shared_ptr<Lane>, kLaneKinds> lanes_;
  std::vector<Feed> feeds_;
};

}  // namespace rdmastat
