#pragma once

#include "analysis/health/facts.h"
#include "cli/explain/survey.h"
#include "cli/explain/watch.h"
#include "collect/collector.h"

namespace rdmastat::diagnosis {

// All that the rules go by of one port. Each rise spans the whole time.
struct RailFacts {
  const PortFacts* port = nullptr;
  const DeviceHistory* history = nullptr;
  Rail rail{};
  GidTable gids{};
  Acs acs{};
  bool is_first = false;  // of its device, and so answers for what they share
  bool was_reloaded = false;
  bool was_reset = false;      // or reloaded
  double counted_seconds = 0;  // the time that its bytes are of

  bool is_up() const { return port->standing->is_up(); }
};

// Valid for as long as the collector's last snapshot.
struct Scene {
  const Config& config;
  const Snapshot& snapshot;
  const Watch& watch;
  double seconds = 0;
  bool is_since_mark = false;
  std::set<std::string> owners_at_mark{};
  std::vector<RailFacts> rails{};
  std::vector<Finding> findings{};
  RunningJobs running{};  // throughout

  // Whether every holder of an object is known by name, so that a job that is none holds nothing.
  bool has_all_owners() const;
};

// Fills in the rails and the findings.
void complete_scene(const Collector& collector, Scene& scene);

// Those with the most queue pairs first, and then the jobs that hold nothing.
std::vector<Job> list_jobs(const Scene& scene);

// Sentences on what could not be read.
std::vector<std::string> list_unseen(const Scene& scene);

}  // namespace rdmastat::diagnosis
