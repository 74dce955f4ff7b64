#pragma once

#include "base/text.h"
#include "rules/advice.h"
#include "rules/rule.h"

// What the files of rules share.
namespace rdmastat {

// The parts of the table.
std::span<const Rule> adapter_rules();
std::span<const Rule> host_rules();
std::span<const Rule> pcie_rules();
std::span<const Rule> link_rules();
std::span<const Rule> signal_rules();
std::span<const Rule> setting_rules();
std::span<const Rule> fabric_rules();
std::span<const Rule> loss_rules();
std::span<const Rule> job_rules();
std::span<const Rule> hang_rules();
std::span<const Rule> process_rules();
std::span<const Rule> reach_rules();
std::span<const Rule> log_rules();
std::span<const Rule> switch_rules();
std::span<const Rule> merge_rules();

// Adds to a verdict's evidence the line of the kernel's log that explains it, if there is one.
void quote_the_log(const Focus& focus, Verdict& verdict);

// "DOWN (polling)", with the driver's reason if there is one.
void append_state(const PortSpan& port, Verdict& verdict);

// "on for priority 3,4", or "off".
void append_priorities(std::uint64_t mask, Verdict& verdict);

inline std::string_view step_for_link(const PortSpan& port) { return advice_for(port).bad_link; }

// A second. Without a count of the traffic, as many as a 25 Gb/s link carries.
double packet_rate(const PortSpan& port, Signal packets, Signal bytes);

// Their share of the packets, if they are many. Else 0.
double share_of_packets(Rise events, double packet_rate);

// The other ports that are up and should carry the same traffic as this one.
std::vector<const RosterPort*> equals_of(const Focus& focus);

// For a rule that only `explain` has, beside a check that the operator may have switched off.
inline bool is_on(const Focus& focus, CheckId check) {
  return focus.roster.config().thresholds[index_of(check)].has_value();
}

inline double to_double(std::uint64_t number) { return static_cast<double>(number); }

}  // namespace rdmastat
