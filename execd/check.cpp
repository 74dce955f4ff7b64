// `rdmastat check`: two collections, and their findings.
#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <thread>

#include "collect/collector.h"
#include "execd/commands.h"
#include "execd/log.h"

namespace rdmastat {
namespace {

constexpr int kCannotTell = 3;
constexpr auto kStatusNames =
    std::to_array<std::string_view>({"ok", "warning", "critical", "unknown"});

// Counts what the last collection could judge.
class CoverageSink : public Sink {
 public:
  void write(const Record& record) override {
    if (record.family == FamilyId::kCollector) devices = record.value("devices").value_or(0);
    if (record.family == FamilyId::kHealth && !record.label("port").empty()) ++ports;
  }
  void log(Severity severity, std::string_view message) override {
    if (severity != Severity::kInfo) print_log(severity, message);
  }

  std::uint64_t devices = 0;
  std::uint64_t ports = 0;
};

struct CheckReport {
  std::vector<Finding> findings;
  CoverageSink coverage;
  int level = 0;
  std::string summary;
};

CheckReport examine(Config config) {
  config.excluded_families.reset();
  const Duration interval = config.interval.value_or(std::chrono::seconds(1));
  const bool is_judged = config.reads(SourceId::kHealth);
  Collector collector(std::move(config));
  CheckReport report;
  collector.collect(report.coverage);
  if (report.coverage.devices > 0) std::this_thread::sleep_for(interval);
  report.coverage.ports = 0;
  collector.collect(report.coverage);

  report.findings = collector.findings();
  const auto counted = [](std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  report.summary = fmt::format("{} on {} of {}", counted(report.findings.size(), "finding"),
                               counted(report.coverage.ports, "port"),
                               counted(report.coverage.devices, "device"));
  if (!report.findings.empty()) {
    report.level = static_cast<int>(report.findings.front().level);
  } else if (report.coverage.ports == 0) {
    report.level = kCannotTell;
    report.summary =
        report.coverage.devices == 0 ? "no RDMA device was found" : "no port could be judged";
    if (!is_judged) report.summary = "the source health is excluded";
  }
  return report;
}

void print_check_json(const CheckReport& report) {
  auto findings = nlohmann::ordered_json::array();
  for (const Finding& finding : report.findings) {
    nlohmann::ordered_json item{{"check", kChecks[index_of(finding.check)].name},
                                {"level", index_of(finding.level)},
                                {"status", kStatusNames[index_of(finding.level)]}};
    for (const Label& label : finding.labels) item[std::string(label.key)] = label.value;
    item["message"] = finding.message;
    findings.push_back(std::move(item));
  }
  const nlohmann::ordered_json document{
      {"level", report.level},
      {"status", kStatusNames[static_cast<std::size_t>(report.level)]},
      {"summary", report.summary},
      {"devices", report.coverage.devices},
      {"ports", report.coverage.ports},
      {"findings", findings}};
  fmt::print("{}\n", document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace));
}

void print_check_text(const CheckReport& report) {
  for (const Finding& finding : report.findings) {
    fmt::print("{} {}: {}\n", kStatusNames[index_of(finding.level)],
               kChecks[index_of(finding.check)].name, finding.message);
  }
  fmt::print("{}: {}\n", kStatusNames[static_cast<std::size_t>(report.level)], report.summary);
}

}  // namespace

int run_check(const Invocation& invocation) {
  const CheckReport report = examine(invocation.config);
  (invocation.json ? print_check_json : print_check_text)(report);
  const bool is_tolerated =
      report.level == static_cast<int>(Level::kWarning) && !invocation.fail_on_warning;
  return is_tolerated ? 0 : report.level;
}

}  // namespace rdmastat
