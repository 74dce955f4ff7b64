#include "health/device_health.h"

#include <algorithm>

#include "model/text.h"

namespace rdmastat {

void DeviceHealth::judge(const DeviceSample& sample, std::span<const Record* const> above,
                         Court& court) {
  if (sample.life != life_ || sample.layout != layout_ || sample.info != info_ || !is_described_) {
    describe(sample, court.config);
  }
  Stall stall = sample.stall;
  if (is_described_) {
    // The link and its errors are the physical function's, which has a line of its own.
    if (!info_->is_virtual) judge_pcie(sample.records, above, court);
    learn_owners(sample.records);
    settings_.compare(sample.records, court);
    const bool is_query_failing = port_source_ != nullptr && port_source_->value("failing") > 0U;
    for (auto& [number, port] : ports_) port.judge(court, owners_, is_query_failing);
    const auto is_failing = [](const auto& entry) { return entry.second.is_failing(); };
    if (stall == Stall::kNone && !ports_.empty() && std::ranges::all_of(ports_, is_failing))
      stall = Stall::kOnlyErrors;
  }
  line_.judge(court, CheckId::kSourceStalled,
              [&](double, Verdict& verdict) { check_source_stalled(stall, verdict); });
}

void DeviceHealth::describe(const DeviceSample& sample, const Config& config) {
  if (std::exchange(life_, sample.life) != sample.life) {
    for (auto& [number, port] : ports_) port.restart();
    pcie_links_.clear();
    owners_.clear();
  }
  layout_ = sample.layout;
  name_ = clean_name(sample.name);
  line_.set_label("device", name_);
  is_described_ = sample.info != nullptr;
  if (!is_described_) return;
  info_ = sample.info;

  // A driver that is still loading has not shown all of its ports yet.
  std::map<unsigned, PortHealth> earlier = std::exchange(ports_, {});
  earlier.merge(absent_ports_);
  for (const PortInfo& port : info_->ports) {
    ports_.insert(earlier.extract(port.number));
    ports_[port.number].describe(name_, *info_, port, config);
  }
  absent_ports_ = std::move(earlier);
  aer_.clear();
  port_source_ = nullptr;
  for (const Record* record : sample.records) {
    if (record->family == FamilyId::kAer) aer_.push_back(record);
    if (record->label("source") == "port") port_source_ = record;
    const auto number = to_number<unsigned>(record->label("port"));
    if (number && ports_.contains(*number)) ports_[*number].add_record(*record);
  }
  std::erase_if(pcie_links_, [&](const auto& entry) {
    return std::ranges::none_of(info_->pci, [&](const PciChain& chain) {
      return chain.function.path.ends_with(entry.first);
    });
  });
}

void DeviceHealth::judge_pcie(std::span<const Record* const> records,
                              std::span<const Record* const> above, Court& court) {
  for (const Record* record : records) {
    if (record->family != FamilyId::kPcie || !record->has_values()) continue;
    pcie_links_.insert_or_assign(std::string(record->label("pci")), *record);
  }
  line_.judge(court, CheckId::kPcieDegraded, [&](double share, Verdict& verdict) {
    for (const auto& [address, link] : pcie_links_) check_pcie_degraded(link, share, verdict);
  });
  line_.judge(court, CheckId::kPcieErrors, [&](double rate, Verdict& verdict) {
    for (const PciChain& chain : info_->pci) {
      check_pcie_errors(chain, aer_, rate, verdict);
      check_pcie_errors(chain, above, rate, verdict);
    }
  });
}

// Those with the most queue pairs, by the last dump.
void DeviceHealth::learn_owners(std::span<const Record* const> records) {
  std::map<std::string_view, std::uint64_t> qps;
  for (const Record* record : records) {
    if (record->family != FamilyId::kOwner || !record->has_values()) continue;
    qps[record->label("owner")] += record->value("qp").value_or(0);
  }
  if (qps.empty()) return;
  std::erase_if(qps, [](const auto& entry) {
    return entry.second == 0 || entry.first == "kernel:ib_core";  // every port has its QP 1
  });
  constexpr std::size_t kNamed = 3;
  owners_.clear();
  for (std::size_t named = 0; named < kNamed && !qps.empty(); ++named) {
    const auto largest = std::ranges::max_element(qps, {}, &decltype(qps)::value_type::second);
    owners_.append(named > 0 ? ", " : "").append(largest->first);
    qps.erase(largest);
  }
  if (!qps.empty()) owners_ += fmt::format(" and {} more", qps.size());
}

void DeviceHealth::count_ports(std::span<PortCount> counts) const {
  for (const auto& [number, port] : ports_) port.count_into(counts);
  if (info_) return;
  for (PortCount& count : counts) ++count.unknown;
}

void DeviceHealth::for_each_line(Callback<void(HealthLine&)> visit) {
  visit(line_);
  if (!is_described_) return;
  for (auto& [number, port] : ports_) visit(port.line());
}

}  // namespace rdmastat
