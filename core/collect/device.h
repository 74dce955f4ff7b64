#pragma once

#include <memory>
#include <string>

#include "collect/device_series.h"
#include "collect/lane_set.h"
#include "collect/stall_log.h"
#include "sources/sources.h"

namespace rdmastat {

// One RDMA device, from the load of its driver to its removal. A rename does not end it.
struct Device {
  // Kept by the inventory.
  std::uint64_t life = 0;  // never used twice
  std::string name;
  Directory directory;
  std::uint64_t entry_inode = 0;  // of its entry in the class directory, which may be a link
  Fd pin;                         // keeps an ordinary filesystem from reusing the directory's inode
  std::shared_ptr<const DeviceInfo> info;  // null until it has been surveyed under this name
  std::shared_ptr<DeviceNotes> notes = std::make_shared<DeviceNotes>();
  std::optional<nldev::DeviceIndex> index;
  std::shared_ptr<Lane> survey = std::make_shared<Lane>(LaneKind::kSurvey);
  Instant survey_due_at{};

  // Kept by the plan.
  std::shared_ptr<const DeviceInfo> planned_info;
  LaneSet lanes;
  std::shared_ptr<Lane> direct;  // null if it has none
  std::shared_ptr<SetLedger> ledger;
  std::shared_ptr<OwnerMemory> owner_memory;

  DeviceSeries series;
  StallLog stall_log;
};

// Sorted by name.
using Devices = std::vector<std::unique_ptr<Device>>;

}  // namespace rdmastat
