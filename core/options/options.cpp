#include "options/options.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <boost/property_tree/ptree.hpp>
#include <map>

#include "base/bounds.h"
#include "base/digest.h"
#include "base/text.h"
#include "config/values.h"
#include "schema/verbs.h"
#include "sources/source_list.h"

namespace rdmastat {
namespace {

using Applied = Parsed<void>;
using Text = const std::string&;

template <typename Target, typename T>
Applied assign(Target& target, const Parsed<T>& value) {
  return value.map([&](const T& parsed) { target = parsed; });
}

Applied add_pattern(std::vector<Pattern>& list, Text text) {
  return Pattern::parse(text).map([&](const Pattern& pattern) { list.push_back(pattern); });
}

template <typename Rows>
std::vector<std::string_view> names_of(const Rows& table) {
  std::vector<std::string_view> names;
  names.reserve(table.size());
  for (const auto& row : table) names.push_back(row.name);
  return names;
}

Applied add_source(std::vector<std::string_view>& sources, Text text) {
  const std::vector<std::string_view> names = source_names();
  return parse_keyword(text, names).map([&](std::size_t index) {
    sources.push_back(names[index]);
  });
}

Applied exclude_family(Config& config, Text text) {
  const std::vector<const Family*> all = families();
  std::vector<std::string_view> names(all.size());
  std::ranges::transform(all, names.begin(), &Family::name);
  const std::string name = lower_case(text);
  constexpr std::string_view kPrefix = "rdma_";
  return parse_keyword(name.substr(name.starts_with(kPrefix) ? kPrefix.size() : 0), names)
      .map([&](std::size_t index) { config.excluded_families.push_back(all[index]); });
}

Applied set_root(std::string& root, Text text) {
  if (text.empty()) return refuse("a directory");
  root = text;
  return {};
}

Applied set_owners(Config& config, Text text) {
  constexpr auto kWords = std::to_array<std::string_view>({"job", "pid"});
  return parse_keyword(text, kWords).map([&](std::size_t i) { config.owners_by_pid = i == 1; });
}

Applied set_list_objects(Config& config, Text text) {
  constexpr auto kWords = std::to_array<std::string_view>({"safe", "all"});
  return parse_keyword(text, kWords).map([&](std::size_t i) { config.lists_all_objects = i == 1; });
}

Applied set_pace(Config& config, Text text) {
  constexpr auto kWords = std::to_array<std::string_view>({"even", "tiered"});
  return parse_keyword(text, kWords).map([&](std::size_t i) { config.is_tiered = i == 1; });
}

// collectd turns a bare `off` into a boolean.
Applied set_peak_interval(Config& config, Text text) {
  config.peak_interval.reset();
  if (lower_case(text) == "off" || text == "false") return {};
  const Parsed<Duration> interval = parse_duration(text);
  if (!interval || *interval < std::chrono::milliseconds(10))
    return refuse("off, or a duration from 10ms to 24h, such as 100ms");
  return assign(config.peak_interval, interval);
}

Applied set_qp_counters(Config& config, Text text) {
  // The first four are in the order of AutoMode. collectd turns a bare `off` into a boolean.
  constexpr auto kWords =
      std::to_array<std::string_view>({"off", "type", "pid", "type,pid", "keep"});
  std::string word = plain_spelling(text);
  if (word == "pid,type") word = "type,pid";
  if (word == "false") word = "off";
  return parse_keyword(word, kWords).map([&](std::size_t index) {
    config.qp_counters = static_cast<AutoMode>(index);
    if (kWords[index] == "keep") config.qp_counters.reset();
  });
}

Applied add_qp_type(Config& config, Text text) {
  return parse_keyword(text, names_of(kQpTypes)).map([&](std::size_t index) {
    config.qp_types.push_back(kQpTypes[index].name);
  });
}

Applied add_expectation(std::vector<Expectation>& list, std::string_view text,
                        Parsed<std::uint64_t> (*parse_value)(std::string_view)) {
  Expectation expectation;
  if (const std::size_t mark = text.rfind('='); mark != std::string_view::npos) {
    const std::string pattern(trim(text.substr(0, mark)));
    if (Applied done = assign(expectation.pattern, Pattern::parse(pattern)); !done) return done;
    text = trim(text.substr(mark + 1));
  }
  expectation.text = text;
  return assign(expectation.value, parse_value(text)).map([&] { list.push_back(expectation); });
}

Applied expect_ports(Config& config, Text text) {
  return add_expectation(config.expected_ports, text, [](std::string_view count) {
    return parse_count(count, 0, kMaxDevices * kMaxPorts);
  });
}

Applied expect_mtu(Config& config, Text text) {
  return add_expectation(config.expected_mtus, text,
                         [](std::string_view bytes) { return parse_count(bytes, 68, 65'535); });
}

Applied expect_firmware(Config& config, Text text) {
  return add_expectation(config.expected_firmware, text, [](std::string_view version) {
    const bool is_good =
        !version.empty() && version.size() <= kMaxNameBytes && clean_text(version) == version;
    return is_good ? Parsed<std::uint64_t>(0) : refuse("a version, such as 28.39.1002");
  });
}

// collectd's `ExpectPfc 3 4` comes as two values, so those without a pattern add up.
Applied expect_pfc(Config& config, Text text) {
  std::vector<Expectation>& list = config.expected_pfc;
  return add_expectation(list, text, parse_priorities).map([&] {
    for (const Expectation& earlier : list) {
      if (!earlier.pattern && !list.back().pattern) list.back().value |= earlier.value;
    }
  });
}

// The label may hold `=` itself, so the first one ends the pattern.
Applied add_peer(Config& config, Text text) {
  if (text.starts_with('/') && text.find('=') == std::string::npos) {
    config.peer_files.push_back(text);
    return {};
  }
  std::string_view label = text;
  const std::string pattern(trim(take_until(label, '=')));
  label = trim(label);
  if (label.empty() || label.size() > kMaxNameBytes) {
    return refuse(
        fmt::format("PATTERN=TEXT, with a text of at most {} bytes, or the full path of a file",
                    kMaxNameBytes));
  }
  return Pattern::parse(pattern).map([&](const Pattern& parsed) {
    config.peers.push_back({parsed, clean_text(label)});
  });
}

Applied set_threshold(Config& config, Text text) {
  if (text.find('=') == std::string::npos) return refuse("CHECK=VALUE or CHECK=off");
  std::string_view value = text;
  const auto check = parse_keyword(take_until(value, '='), names_of(kChecks));
  if (!check) return refuse(check.error());
  if (lower_case(trim(value)) == "off") {
    config.thresholds[*check].reset();
    return {};
  }
  const CheckInfo& info = kChecks[*check];
  return assign(config.thresholds[*check], parse_figure(trim(value), info.largest))
      .map_error(
          [&](Text expected) { return fmt::format("off, or {}: {}", expected, info.meaning); });
}

Applied set_severity(Config& config, Text text) {
  if (text.find('=') == std::string::npos) return refuse("CHECK=warning or CHECK=critical");
  constexpr auto kLevels = std::to_array<std::string_view>({"warning", "critical"});
  std::string_view word = text;
  return parse_keyword(take_until(word, '='), names_of(kChecks)).and_then([&](std::size_t check) {
    return parse_keyword(word, kLevels).map([&](std::size_t level) {
      config.severities[check] = static_cast<Level>(level + 1);
    });
  });
}

Applied set_hold(Config& config, Text text) {
  if (text.find('=') == std::string::npos) return assign(config.hold, parse_hold(text));
  std::string_view length = text;
  return parse_keyword(take_until(length, '='), names_of(kChecks)).and_then([&](std::size_t check) {
    if (kChecks[check].trait == CheckInfo::kOnlyAnEvent)
      return Applied(refuse("a check that has a level"));
    return assign(config.holds[check], parse_hold(trim(length)));
  });
}

// collectd turns a bare `off` into a boolean.
Applied set_state_dir(Config& config, Text text) {
  if (text.empty()) return refuse("a directory, or off");
  config.state_dir = lower_case(text) == "off" || text == "false" ? "" : text;
  return {};
}

Applied set_history(Config& config, Text text) {
  if (parse_bool(text) == false) return assign(config.history, Parsed<Duration>(Duration{}));
  return assign(config.history, parse_age(text).map_error([](const std::string& expected) {
    return "off or " + expected;
  }));
}

Applied set_textfile(Config& config, Text text) {
  if (text.empty()) return refuse("a file");
  config.textfile = text;
  return {};
}

using enum Arity;

constexpr auto kOptions = std::to_array<Option>({
    {"device", kPatterns, "PATTERN", "all", "read only these, by NAME or NAME:PORT",
     [](Config& c, Text v) { return add_pattern(c.devices.include, v); }},
    {"exclude-device", kPatterns, "PATTERN", "none", "open nothing below these devices or ports",
     [](Config& c, Text v) { return add_pattern(c.devices.exclude, v); }},
    {"counter", kPatterns, "PATTERN", "all", "read only these counters, by the kernel's name",
     [](Config& c, Text v) { return add_pattern(c.counters.include, v); }},
    {"exclude-counter", kPatterns, "PATTERN", "none", "do not read these counters",
     [](Config& c, Text v) { return add_pattern(c.counters.exclude, v); }},
    {"source", kWords, "NAME", "all", "read only these of",
     [](Config& c, Text v) { return add_source(c.sources, v); }, source_names},
    {"exclude-source", kWords, "NAME", "none", "do not read these sources",
     [](Config& c, Text v) { return add_source(c.excluded_sources, v); }},
    {"exclude-family", kWords, "NAME", "none",
     "read these measurements, for common names and health, but do not write them", exclude_family},
    {"ethtool-stat", kPatterns, "PATTERN", "none", "more statistics for rdma_ethtool",
     [](Config& c, Text v) { return add_pattern(c.ethtool_stats, v); }},
    {"vf-ethtool", kSwitch, "", "false", "read ethtool on virtual functions and sub-functions too",
     [](Config& c, Text v) { return assign(c.vf_ethtool, parse_bool(v)); }},
    {"representors", kSwitch, "", "false", "read switchdev representor ports too",
     [](Config& c, Text v) { return assign(c.representors, parse_bool(v)); }},
    {"optics", kSwitch, "", "false", "read the monitors of optical modules; needs CAP_NET_ADMIN",
     [](Config& c, Text v) { return assign(c.optics, parse_bool(v)); }},
    {"lldp", kSwitch, "", "false", "listen for the switch's LLDP frames; needs CAP_NET_RAW",
     [](Config& c, Text v) { return assign(c.lldp, parse_bool(v)); }},
    {"interval", kSingle, "DURATION", "10s",
     "time between collections: in collectd by default its own; for top, check and capture, 1s",
     [](Config& c, Text v) { return assign(c.interval, parse_duration(v)); }},
    {"timeout", kSingle, "DURATION", "2s", "the longest that a collection waits for any device",
     [](Config& c, Text v) { return assign(c.timeout, parse_duration(v)); }},
    {"slow-interval", kSingle, "DURATION", "60s", "time between reads of the slow families",
     [](Config& c, Text v) { return assign(c.slow_interval, parse_duration(v)); }},
    {"pace", kSingle, "even|tiered", "even",
     "tiered reads bytes, waits and hw_counters in each collection, and the rest twice in each "
     "slow interval",
     set_pace},
    {"peak-interval", kSingle, "DURATION|off", "off",
     "sample traffic this often between collections, and write the highest rates",
     set_peak_interval},
    {"sysfs", kSingle, "DIR", "/sys",
     "root of sysfs; where that is not a real sysfs mount, no kernel socket is asked",
     [](Config& c, Text v) { return set_root(c.sysfs, v); }},
    {"procfs", kSingle, "DIR", "/proc", "root of procfs",
     [](Config& c, Text v) { return set_root(c.procfs, v); }},
    {"owners", kSingle, "job|pid", "job", "pid adds a pid tag, with a series for each process",
     set_owners},
    {"pod-names", kSwitch, "", "false",
     "the owner tag is pod:NAMESPACE/NAME where /var/log/containers tells the name",
     [](Config& c, Text v) { return assign(c.pod_names, parse_bool(v)); }},
    {"max-owners", kSingle, "N", "64", "owners for each device; the smallest fold into `other`",
     [](Config& c, Text v) { return assign(c.max_owners, parse_count(v, 1, 100'000)); }},
    {"list-objects", kSingle, "safe|all", "safe",
     "all lists QPs, memory and counter sets also on a kernel that this could crash",
     set_list_objects},
    {"qp-counters", kSingle, "MODE", "keep",
     "set each port's automatic counter mode: keep, off, pid, type or type,pid", set_qp_counters},
    {"qp-type", kWords, "TYPE", "all",
     "only these QP types, such as RC or UD, in rdma_qp, rdma_owner_counters and res", add_qp_type},
    {"optional-counter", kPatterns, "PATTERN", "none",
     "switch on these optional counters, beside those already on",
     [](Config& c, Text v) { return add_pattern(c.optional_counters, v); }},
    {"expect-ports", kPatterns, "[PATTERN=]N", "none",
     "active ports that this host must have, at `expect-rate` if that is given; its own virtual "
     "functions count only if a pattern names them and not their adapter",
     expect_ports},
    {"expect-rate", kPatterns, "[PATTERN=]RATE", "none",
     "the rate that ports must have, as 400G; if several apply to a port, the last one with a "
     "pattern wins",
     [](Config& c, Text v) { return add_expectation(c.expected_rates, v, parse_rate); }},
    {"expect-mtu", kPatterns, "[PATTERN=]BYTES", "none",
     "the MTU that the ports' interfaces must have", expect_mtu},
    {"expect-firmware", kPatterns, "[PATTERN=]VERSION", "none",
     "the firmware that adapters must have", expect_firmware},
    {"expect-pfc", kPatternsOfLists, "[PATTERN=]LIST", "none",
     "the priorities that must have PFC on, and no others, as 3 or 3,4 or none", expect_pfc},
    {"peer", kPatterns, "PATTERN=TEXT|FILE", "none",
     "the switch port or cable label of these ports, where the last match wins; or a file from "
     "ibnetdiscover or lldpcli",
     add_peer},
    {"threshold", kWords, "CHECK=VALUE", "per check", "change a health check, or CHECK=off",
     set_threshold},
    {"severity", kWords, "CHECK=LEVEL", "per check",
     "make every finding of a check a warning, or critical", set_severity},
    {"hold", kWords, "[CHECK=]DURATION", "per check",
     "how long a finding about a past event stands", set_hold},
    {"state-dir", kSingle, "DIR|off", "/var/lib/rdmastat",
     "where the history is kept; with a copy of sysfs or a replay, off unless given",
     set_state_dir},
    {"history", kSingle, "DURATION|off", "7d",
     "how far back the node remembers what happened; off keeps only what the checks need",
     set_history},
    {"textfile", kSingle, "FILE", "none",
     "write each collection to this file for node_exporter, and not to the output; not in collectd",
     set_textfile},
});

Applied apply_value(const Option& option, Text value, Config& config, Spelling spelling) {
  std::vector<std::string> items;
  if (option.arity == kWords) items = split_list(value);
  if (items.empty()) items.emplace_back(trim(value));
  for (const std::string& item : items) {
    if (const Applied done = option.apply(config, item); !done) {
      return refuse(fmt::format("{}: expected {}, not {}", spell(option.key, spelling),
                                done.error(), in_quotes(item)));
    }
  }
  return {};
}

}  // namespace

std::string Option::whole_help() const {
  return words != nullptr ? fmt::format("{}: {}", help, fmt::join(words(), " "))
                          : std::string(help);
}

std::span<const Option> options() { return kOptions; }

const Option* find_option(std::string_view key) {
  const std::string plain = plain_spelling(key);
  const auto* const found = std::ranges::find_if(
      kOptions, [&](const Option& option) { return plain_spelling(option.key) == plain; });
  return found == kOptions.end() ? nullptr : found;
}

std::string spell(std::string_view key, Spelling spelling) {
  if (spelling == Spelling::kFlag) return fmt::format("--{}", key);
  std::string spelt = spelling == Spelling::kEnvironment ? "RDMASTAT_" : "";
  bool starts_word = true;
  for (const char c : key) {
    const bool capital =
        spelling == Spelling::kEnvironment || (spelling == Spelling::kCollectd && starts_word);
    starts_word = c == '-';
    if (!starts_word) spelt += capital ? static_cast<char>(c - 'a' + 'A') : c;
    if (starts_word && spelling != Spelling::kCollectd) spelt += '_';
  }
  return spelt;
}

std::string unknown_option(std::string_view written, std::string_view key, Spelling spelling,
                           std::span<const std::string_view> more_keys) {
  std::vector<std::string_view> keys(more_keys.begin(), more_keys.end());
  for (const Option& option : kOptions) keys.push_back(option.key);
  if (const std::string_view meant = likely_meant(key, keys); !meant.empty()) {
    return fmt::format("unknown option {}; did you mean {}?", in_quotes(written),
                       spell(meant, spelling));
  }
  return fmt::format("unknown option {}; {} lists them all", in_quotes(written),
                     spelling == Spelling::kCollectd ? "man collectd-rdma" : "rdmastat --help");
}

Parsed<Config> parse_config(const boost::property_tree::ptree& tree, Spelling spelling) {
  Config config;
  std::map<const Option*, std::size_t> uses;
  for (const auto& [key, child] : tree) {
    const Option* option = find_option(key);
    if (option == nullptr) return refuse(unknown_option(key, key, spelling));
    if (++uses[option] > kMaxListItems) {
      return refuse(fmt::format("{}: expected at most {} values", spell(option->key, spelling),
                                kMaxListItems));
    }
    mix_into(config.digest, hash32(fmt::format("{}={}", option->key, child.data())));
    if (const Applied done = apply_value(*option, child.data(), config, spelling); !done) {
      return refuse(done.error());
    }
  }
  if (spelling == Spelling::kCollectd && !config.textfile.empty())
    return refuse(
        "Textfile: only the rdmastat binary writes one; for Prometheus, run rdmastat.service");
  if (!config.qp_types.empty() && config.qp_counters == AutoMode::kPid) {
    return refuse(fmt::format("{} cannot go with {} pid, whose sets have no type; use type,pid",
                              spell("qp-type", spelling), spell("qp-counters", spelling)));
  }
  return config;
}

}  // namespace rdmastat
