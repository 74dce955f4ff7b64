// The report of `explain` for people.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/algorithm/string/replace.hpp>
#include <set>
#include <utility>

#include "base/text.h"
#include "cli/columns.h"
#include "cli/explain/report.h"
#include "cli/figures.h"
#include "schema/owner.h"

namespace rdmastat::diagnosis {
namespace {

std::string length_text(double seconds) {
  constexpr double kHour = 3600;
  if (seconds < 600) return fmt::format("{:.1f} s", seconds);
  return seconds < 2 * kHour ? fmt::format("{:.0f} minutes", seconds / 60)
                             : fmt::format("{:.1f} hours", seconds / kHour);
}

std::string count_text(Value count) {
  return short_figure(count ? std::optional(static_cast<double>(*count)) : std::nullopt);
}

std::string bytes_text(Value bytes) {
  return bytes ? with_prefix(static_cast<double>(*bytes)) + 'B' : "-";
}

std::string traffic_text(Value bytes, Value packets) {
  return bytes || !packets ? bytes_text(bytes) : count_text(packets) + " pkt";
}

std::string time_at(std::uint64_t seconds) {
  constexpr std::uint64_t kLatest = std::uint64_t{1} << 33;  // of what a Timestamp holds
  return local_time_text(Timestamp(std::chrono::seconds(std::min(seconds, kLatest))));
}

// Without the second date if it is the same.
std::string time_between(std::uint64_t from, std::uint64_t to) {
  const std::string start = time_at(from);
  const std::string end = time_at(to);
  const std::size_t date = start.find(' ') + 1;
  return from == to ? "at " + start
                    : fmt::format("from {} to {}", start,
                                  end.starts_with(start.substr(0, date)) ? end.substr(date) : end);
}

class Page {
 public:
  explicit Page(std::size_t columns) : columns_(columns) {}

  void line(std::string_view words = "") { text.append(words).append("\n"); }
  void paragraph(std::string lead, std::string_view words, std::size_t indent) {
    for (const std::string& each : wrapped(std::move(lead), words, indent, columns_)) line(each);
  }

  // A column that is empty in every row is left out.
  void table(const std::vector<Table::Column>& columns, const std::vector<Cells>& rows) {
    std::vector<Table::Column> shown;
    std::vector<Cells> cells(rows.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (std::ranges::all_of(rows, [&](const Cells& row) { return row[i] == "-"; })) continue;
      shown.push_back(columns[i]);
      for (std::size_t row = 0; row < rows.size(); ++row) cells[row].push_back(rows[row][i]);
    }
    if (shown.empty()) return;
    Table table(std::move(shown));
    table.make_room(cells);
    line();
    line(table.headings());
    for (const Cells& row : cells) line(table.row(row));
  }

  std::string text;

 private:
  std::size_t columns_;
};

void add_rails(const std::vector<Rail>& rails, double seconds, Page& page) {
  // People divide bytes by the time of the report, and a slow adapter is read at another.
  const auto own_time = [&](const Rail& rail) {
    const double own = rail.seconds.value_or(seconds);
    return std::abs(own - seconds) > std::max(seconds / 20, 0.1) ? fmt::format("{:.1f} s", own)
                                                                 : "-";
  };
  std::vector<Cells> rows;
  for (const Rail& rail : rails) {
    const auto waiting = static_cast<double>(rail.waiting_ppm.value_or(0)) / 1e6;
    rows.push_back(
        {rail.name(),
         rail.state == "ACTIVE" || rail.state.empty() ? count_text(rail.rate_bps) : rail.state,
         traffic_text(rail.rx_bytes, rail.rx_packets), traffic_text(rail.tx_bytes, rail.tx_packets),
         own_time(rail), count_text(std::max(rail.rx_peak_bps, rail.tx_peak_bps)), rail.pause_text,
         rail.waiting_ppm ? short_share(waiting) : "-", count_text(rail.cnps),
         count_text(rail.retransmits), count_text(rail.errors), count_text(rail.flaps)});
  }
  std::vector<Table::Column> columns{{"RAIL", 0, false, 1}};
  for (const char* heading : {"LINK", "RECEIVED", "SENT", "IN", "PEAK b/s", "PAUSED", "WAIT",
                              "CNPS", "RETR", "ERRS", "FLAPS"})
    columns.push_back({heading, 0, true, 1});
  page.table(columns, rows);
}

void add_jobs(const std::vector<Job>& jobs, Page& page) {
  constexpr std::size_t kMostJobs = 12;
  std::vector<Cells> rows;
  for (const Job& job : std::span(jobs).first(std::min(jobs.size(), kMostJobs))) {
    rows.push_back({job.owner, job.qps ? std::to_string(*job.qps) : "-", bytes_text(job.mr_bytes),
                    bytes_text(job.rx_bytes), bytes_text(job.tx_bytes), count_text(job.retransmits),
                    job.devices.empty() ? "none" : name_some(job.devices, 3)});
  }
  page.table({{"JOB"},
              {"QPS", 0, true},
              {"MEMORY", 0, true},
              {"RECEIVED", 0, true},
              {"SENT", 0, true},
              {"RETR", 0, true},
              {"DEVICES"}},
             rows);
  if (jobs.size() > kMostJobs) page.line(fmt::format("and {} more", jobs.size() - kMostJobs));
}

std::string account_text(const Account& account) {
  if (!account.is_known) {
    return account.owner +
           " is unknown here: it was not seen on this node in this time, so the figures are not "
           "its own. rdmastat history lists the jobs that were.";
  }
  if (!account.shared_with.empty()) {
    return fmt::format("{} shared this node with {}, so the rails' figures are not its own.",
                       account.owner, name_some(account.shared_with, 5));
  }
  if (account.may_have_shared) {
    return fmt::format(
        "Whether {} had this node to itself is not known: a program without a name "
        "had a device open, and may be its own.",
        account.owner);
  }
  if (!account.rx_bytes || !account.tx_bytes)
    return account.owner + " had this node to itself, but its bytes are not known.";
  return fmt::format("{} had this node to itself, and received {} and sent {} over RDMA.",
                     account.owner, bytes_text(account.rx_bytes), bytes_text(account.tx_bytes));
}

std::string place_of(const Cause& cause, bool with_host) {
  std::vector<std::string> parts;
  if (with_host)
    parts.push_back(cause.hosts.empty() ? cause.host : fmt::format("{} nodes", cause.hosts.size()));
  if (!cause.device.empty())
    parts.push_back(cause.device + (cause.port.empty() ? "" : ":") + cause.port);
  return parts.empty() ? "" : fmt::format("{}: ", fmt::join(parts, " "));
}

void add_causes(const Report& report, Page& page) {
  constexpr std::size_t kMostCauses = 20;
  if (!report.causes.empty()) page.line("\nLikely causes, worst first:");
  for (std::size_t i = 0; i < std::min(report.causes.size(), kMostCauses); ++i) {
    const Cause& cause = report.causes[i];
    page.paragraph(fmt::format("{:2}.", i + 1),
                   fmt::format("{}: {}{}", kCauseKinds[index_of(cause.kind)],
                               place_of(cause, report.host.empty()), cause.summary),
                   4);
    for (const std::string& evidence : cause.evidence) page.paragraph("    -", evidence, 6);
    if (cause.from && report.looks_back)
      page.paragraph(
          "    When:",
          cause.to ? time_between(*cause.from, *cause.to) : "since " + time_at(*cause.from), 6);
    if (!cause.owners.empty()) page.paragraph("    On the device:", name_some(cause.owners, 5), 6);
    if (!cause.next.empty()) page.paragraph("    Next:", cause.next, 6);
  }
  if (report.causes.size() > kMostCauses)
    page.line(fmt::format("and {} more, which --json lists", report.causes.size() - kMostCauses));
}

}  // namespace

std::string name_some(const std::vector<std::string>& names, std::size_t most) {
  const auto shown = std::span(names).first(std::min(names.size(), most));
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

void hide_programs(Report& report) {
  std::set<std::string, std::greater<>> tags;  // so a name comes before those that it starts with
  const auto hide = [&](std::string& owner) {
    if (names_a_program(owner)) tags.insert(std::exchange(owner, kHiddenProgram));
  };
  const auto hide_all = [&](std::vector<std::string>& owners) {
    std::ranges::for_each(owners, hide);
    owners.erase(std::unique(owners.begin(), owners.end()), owners.end());
  };
  for (Job& job : report.jobs) hide(job.owner);
  for (Silence& job : report.silences) hide(job.owner);
  for (Rail& rail : report.rails) hide_all(rail.jobs);
  if (report.account) hide_all(report.account->shared_with);
  for (Cause& cause : report.causes) {
    hide_all(cause.owners);
    for (std::string& evidence : cause.evidence) {
      for (const std::string& tag : tags) boost::replace_all(evidence, tag, kHiddenProgram);
    }
  }
}

std::string to_plain_text(const Report& report, std::size_t columns) {
  Page page(columns);
  page.line(fmt::format("RDMA on {} over {}",
                        report.host.empty()
                            ? fmt::format("{} node{}", report.nodes, plural(report.nodes))
                            : report.host,
                        length_text(report.seconds)));
  if (report.looks_back && report.from && report.to)
    page.line(time_between(*report.from, *report.to));
  if (report.account) page.paragraph("", account_text(*report.account), 0);
  add_rails(report.rails, report.seconds, page);
  add_jobs(report.jobs, page);
  std::vector<std::string> notes = report.notes;
  std::ranges::transform(report.silences, std::back_inserter(notes), silence_text);
  for (const std::string& note : notes) {
    page.line("");
    page.paragraph("", note, 0);
  }
  if (report.causes.empty()) page.line("\nNo cause found in what could be seen.");
  return page.text + findings_text(report, columns);
}

std::string findings_text(const Report& report, std::size_t columns) {
  Page page(columns);
  add_causes(report, page);
  if (report.unseen.empty()) return std::move(page.text);
  constexpr std::size_t kMostUnseen = 30;
  page.line();
  page.line("Not seen:");
  for (std::size_t i = 0; i < std::min(report.unseen.size(), kMostUnseen); ++i)
    page.paragraph("  -", report.unseen[i], 4);
  if (report.unseen.size() > kMostUnseen)
    page.line(fmt::format("  and {} more, which --json lists", report.unseen.size() - kMostUnseen));
  return std::move(page.text);
}

}  // namespace rdmastat::diagnosis
