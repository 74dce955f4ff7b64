#pragma once

#include "health/checks.h"
#include "health/health_line.h"

namespace rdmastat {

// Runs the checks of one port, and remembers what it has been.
class PortHealth {
 public:
  // Starts the list of its records anew.
  void describe(const std::string& device_name, const DeviceInfo& device, const PortInfo& port,
                const Config& config);
  void add_record(const Record& record);

  void restart() { flaps_.restart(); }
  void judge(Court& court, std::string_view owners);

  // Adds the port, by its last known state, to the count of each `expect-ports` that covers it.
  void count_into(std::span<PortCount> counts) const;

  HealthLine& line() { return line_; }
  const HealthLine& line() const { return line_; }

 private:
  void learn_lossless_priorities();

  PortFacts facts_;
  std::vector<const Record*> qos_;
  std::vector<std::size_t> expectations_;  // positions in Config::expected_ports
  Value last_state_;
  Flaps flaps_;
  HealthLine line_;
};

}  // namespace rdmastat
