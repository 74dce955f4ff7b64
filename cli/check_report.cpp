// The verdict of `rdmastat check`, as text and as JSON.
#include "cli/check_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cli/commands.h"
#include "schema/owner.h"

namespace rdmastat {
namespace {

constexpr int kCannotTell = 3;

std::string line_of(const Finding& finding) {
  return fmt::format("{} {}: {}", kStatusNames[index_of(finding.level)],
                     describe(finding.check).name, finding.message());
}

std::string last_line_of(const CheckReport& report) {
  return fmt::format("{}: {}", kStatusNames[static_cast<std::size_t>(report.level)],
                     report.summary);
}

// Root's shell may evaluate it, as NHC 1.4.3 does, and every user can read it in sinfo.
std::string reason_of(const CheckReport& report) {
  if (report.doubt || report.findings.empty()) return inert_text(last_line_of(report));
  Finding worst = merge_like_findings(report.findings).front();
  if (names_a_program(worst.involved)) worst.involved.clear();
  return inert_text(line_of(worst));
}

std::string format_check_json(const CheckReport& report) {
  auto findings = nlohmann::ordered_json::array();
  for (const Finding& finding : report.findings) {
    nlohmann::ordered_json item{{"check", describe(finding.check).name},
                                {"level", index_of(finding.level)},
                                {"status", kStatusNames[index_of(finding.level)]}};
    for (const Label& label : finding.place.labels()) item[std::string(label.key)] = label.value;
    item["message"] = finding.message();
    if (finding.since != Timestamp{})
      item["since"] = std::chrono::system_clock::to_time_t(finding.since);
    if (!finding.peer.empty()) item["peer"] = finding.peer;
    if (!finding.gpu.empty()) item["gpu"] = finding.gpu;
    findings.push_back(std::move(item));
  }
  nlohmann::ordered_json document{{"level", report.level},
                                  {"status", kStatusNames[static_cast<std::size_t>(report.level)]},
                                  {"summary", report.summary},
                                  {"reason", reason_of(report)},
                                  {"devices", report.coverage.devices},
                                  {"ports", report.coverage.ports.size()},
                                  {"not_counted", report.coverage.not_counted},
                                  {"findings", findings}};
  if (report.doubt) document["unknown_because"] = report.doubt->word();
  return document.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

// Sites hand these lines to NHC's `die`, where a single quote would end the quoting.
std::string format_check_text(const CheckReport& report) {
  std::string text;
  for (const Finding& finding : merge_like_findings(report.findings))
    text += line_of(finding) + '\n';
  text += last_line_of(report);
  std::ranges::replace(text, '\'', '_');
  return text + '\n';
}

}  // namespace

void conclude(CheckReport& report, const Config& config) {
  if (report.coverage.has_empty_count()) {
    std::erase_if(report.findings, [](const Finding& finding) {
      return finding.check == check_named("ports_missing");
    });
  }
  const Level worst = report.findings.empty() ? Level::kFine : report.findings.front().level;
  if (worst != Level::kCritical) report.doubt = report.coverage.doubt(config);
  report.level = report.doubt ? kCannotTell : static_cast<int>(worst);
  if (report.coverage.awaits_a_state()) report.level = std::max(report.level, 1);
  const auto counted = [](std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, plural(count));
  };
  if (report.doubt) {
    report.summary = report.doubt->text;
  } else {
    report.summary = fmt::format("{} on {} of {}", counted(report.findings.size(), "finding"),
                                 counted(report.coverage.ports.size(), "port"),
                                 counted(report.coverage.devices, "device"));
    if (report.coverage.in_pods > 0)
      report.summary += fmt::format(", {} of them hidden in pods", report.coverage.in_pods);
    report.summary += "; " + report.coverage.states();
    if (const std::vector<std::string> slow = report.coverage.lagging(); !slow.empty())
      report.summary += fmt::format("; too slow to be judged in full: {}", fmt::join(slow, ", "));
    if (const std::set<std::string>& ports = report.coverage.without_pfc; !ports.empty())
      report.summary += fmt::format("; PFC not seen: {}", fmt::join(ports, ", "));
    if (const std::vector<std::string>& ports = report.coverage.not_counted; !ports.empty())
      report.summary += fmt::format("; not counted: {}", fmt::join(ports, ", "));
    if (report.coverage.is_ambiguous)
      report.summary +=
          "; expect-ports is ambiguous on these boards, so name just the rails by a pattern";
  }
}

std::string format_check_report(const CheckReport& report, bool as_json) {
  return (as_json ? format_check_json : format_check_text)(report);
}

void print_refusal_of_check(const std::string& why) {
  const Doubt doubt{Doubt::kOptions, clean_text(why)};
  fmt::print("{}",
             format_check_json({.doubt = doubt, .level = kCannotTell, .summary = doubt.text}));
}

}  // namespace rdmastat
