#pragma once

#include <map>
#include <memory>

#include "health/device_health.h"

namespace rdmastat {

// Gives the verdicts on each collection, from its records alone.
class Health {
 public:
  explicit Health(const Config& config);

  // `above` are the rdma_aer records of bridges and root ports.
  void judge(std::span<const DeviceSample> samples, std::span<const Record* const> above,
             Instant now);

  // For a device that is no longer to be read, and so is not missing.
  void forget(std::uint64_t life) { present_.erase(life); }

  // The rdma_health and rdma_event records of the last judge().
  void for_each_record(Callback<void(Record&)> visit);

  std::vector<Finding> findings();

 private:
  void note_departures(std::span<const DeviceSample> samples);
  DeviceHealth& health_of(const DeviceSample& sample);
  void forget_bonded(std::span<const DeviceSample> samples);
  void judge_host();
  void for_each_line(Callback<void(HealthLine&)> visit);

  Court court_;
  std::map<std::uint64_t, DeviceHealth> present_;  // by life
  std::vector<DeviceHealth> gone_;
  std::vector<PortCount> counts_;  // by `expect-ports`
  std::string gone_names_;
  HealthLine host_;
};

}  // namespace rdmastat
