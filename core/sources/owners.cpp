// rdma_owner and rdma_qp, from full dumps. Each QP in a dump costs a firmware command.
#include <algorithm>
#include <set>

#include "model/total.h"
#include "model/verbs.h"
#include "owners/holdings.h"
#include "sources/device_source.h"
#include "sources/sources.h"

namespace rdmastat {

struct OwnerMemory {
  using QpKey = std::tuple<std::uint64_t, std::string_view, std::string_view>;  // port, type, state

  // Those of the last dump, so that each is written once more, as 0, when it has gone.
  std::set<QpKey> qp_keys;
  std::map<Owner, std::map<std::string, std::uint64_t>> paging_by_owner;

  std::map<std::uint64_t, std::map<std::string, Total>> paging_by_mr;
  std::optional<std::set<std::uint64_t>> qps_in_auto_mode;
};

namespace {

constexpr std::size_t kQpKind = 0;
constexpr std::size_t kMrKind = 2;
static_assert(nldev::kResourceKinds[kQpKind].name == "qp" &&
              nldev::kResourceKinds[kMrKind].name == "mr");

class OwnerSource : public DeviceSource {
 public:
  OwnerSource(const DeviceContext& context, std::shared_ptr<OwnerMemory> memory)
      : DeviceSource(context), memory_(std::move(memory)), ports_(port_numbers()) {}

  void read(Channels& channels) override {
    Netlink& netlink = channels.rdma;
    const nldev::DeviceIndex index = netlink_port().device;
    batch().is_absent = !nldev::get_summary(netlink, index);
    if (batch().is_absent) return;

    OwnerLookup lookup(environment());
    Holdings holdings;
    std::vector<Record> records;
    std::array<bool, nldev::kResourceKinds.size()> is_counted{};
    for (std::size_t kind = 0; kind < is_counted.size(); ++kind) {
      const Result<std::vector<Object>> objects = take_census(netlink, kind, index, ports_);
      is_counted[kind] = objects.has_value();
      if (!objects) {
        report_failure(netlink, kind, objects.error());
        continue;
      }
      std::vector<Holding*> holders;
      for (const Object& object : *objects) {
        Holding& holding = holdings[lookup.owner(netlink, index, object.clues)];
        ++holding.counts[kind];
        holding.mr_bytes += object.bytes;
        holders.push_back(&holding);
      }
      if (kind == kQpKind) add_qp_records(*objects, records);
      if (kind == kQpKind && notes().auto_mode_is_on) check_binding(netlink, *objects);
      if (kind == kMrKind && vendor().has_mr_counters) add_paging(netlink, *objects, holders);
    }
    fold_smallest(holdings, config().max_owners);
    add_owner_records(holdings, is_counted, records);
    replace_records(std::move(records));
  }

 private:
  void report_failure(const Netlink& netlink, std::size_t kind, Error error) {
    if (error.code == ENOSYS) return;
    ++batch().failing;
    warn(fmt::format("cannot list {} objects ({}); their counts by owner are left out",
                     nldev::kResourceKinds[kind].name, netlink.explain(error)));
  }

  void add_qp_records(const std::vector<Object>& qps, std::vector<Record>& records) {
    std::map<OwnerMemory::QpKey, std::uint64_t> counts;
    for (const OwnerMemory::QpKey& key : std::exchange(memory_->qp_keys, {})) counts[key] = 0;
    for (const Object& qp : qps) {
      const bool is_port_read = qp.port == 0 || std::ranges::binary_search(ports_, qp.port);
      if (!is_port_read || !config().wants_qp_type(qp_type_name(qp.type))) continue;
      ++counts[{qp.port, qp_type_name(qp.type), qp_state_name(qp.state)}];
    }
    for (const auto& [key, count] : counts) {
      const auto& [port, type, state] = key;
      Labels labels{{"type", std::string(type)}, {"state", std::string(state)}};
      if (port != 0) labels.push_back(port_label(port));
      set_value(records.emplace_back(make_record(FamilyId::kQp, labels)), "count", count);
      if (count > 0) memory_->qp_keys.insert(key);
    }
  }

  // Any driver with hardware counters accepts the automatic mode, and a failed bind is silent. It
  // shows only when a QP that was started since then is in no set.
  void check_binding(Netlink& netlink, const std::vector<Object>& qps) {
    std::set<std::uint64_t> started;
    for (const Object& qp : qps) {
      if (qp.clues.kernel_module.empty() && qp.port != 0 && qp.state != kQpStateReset) {
        started.insert(qp.id);
      }
    }
    const auto earlier = std::exchange(memory_->qps_in_auto_mode, started);
    const auto is_new = [&](std::uint64_t id) { return earlier && !earlier->contains(id); };
    const auto newcomer = std::ranges::find_if(started, is_new);
    const bool is_known_not_to_bind = !vendor().binds_counter_sets && !vendor().name.empty();
    if (newcomer == started.end() || is_known_not_to_bind) return;

    const auto refuse = [](const Attributes&) -> Result<void> { return fail(EEXIST, "a set"); };
    const auto accept = [](const Attributes&) -> Result<void> { return {}; };
    if (nldev::dump(netlink, nldev::kCounterSet, netlink_port(), refuse) &&
        nldev::get_one(netlink, nldev::kQp, netlink_port().device, ports_, *newcomer, accept)) {
      warn(
          "qp-counters: the driver accepts the mode but binds nothing, so there are no "
          "rdma_owner_counters");
    }
  }

  // Adds up each MR's increases, so that an owner's count does not fall when it frees one.
  void add_paging(Netlink& netlink, const std::vector<Object>& mrs,
                  const std::vector<Holding*>& holders) {
    auto& known = memory_->paging_by_mr;
    std::erase_if(known, [&](const auto& entry) {
      return !std::ranges::binary_search(mrs, entry.first, {}, &Object::id);
    });
    if (mrs.empty()) return;
    const Instant now = Clock::now();
    const auto take = [&](const Attributes& entry) -> Result<void> {
      const std::uint64_t id = entry.number(nldev::kMrn).value_or(0);
      const auto mr = std::ranges::lower_bound(mrs, id, {}, &Object::id);
      if (mr == mrs.end() || mr->id != id) return {};
      Holding& holding = *holders[static_cast<std::size_t>(mr - mrs.begin())];
      return nldev::for_each_counter(entry, [&](std::string_view view, std::uint64_t value) {
        const std::string name(view);
        if (!config().counters.has(name)) return;
        holding.paging[name] += known[id][name].advance(rows::accumulated(""), value, now, {});
      });
    };
    // Kernels before 5.5 refuse the request.
    const Result<void> result = nldev::dump(netlink, nldev::kMrCounters, netlink_port(), take);
    if (!result && !known.empty()) report_failure(netlink, kMrKind, result.error());
  }

  void add_owner_records(Holdings& holdings, std::span<const bool> is_counted,
                         std::vector<Record>& records) {
    auto earlier = std::exchange(memory_->paging_by_owner, {});
    const bool is_whole = batch().failing == 0;
    for (auto& [owner, sums] : earlier) {
      if (!is_whole) memory_->paging_by_owner[owner] = sums;
      holdings.try_emplace(owner);
    }
    for (const auto& [owner, holding] : holdings) {
      Record& record = records.emplace_back(make_record(FamilyId::kOwner));
      owner.add_labels(record.labels);
      for (std::size_t kind = 0; kind < is_counted.size(); ++kind) {
        if (is_counted[kind]) record.fields[kind].value = holding.counts[kind];
      }
      if (is_counted[kMrKind]) set_value(record, "mr_bytes", holding.mr_bytes);
      if (holding.counts == Holding{}.counts) continue;

      auto& sums = memory_->paging_by_owner[owner] = std::move(earlier[owner]);
      for (const auto& [name, increase] : holding.paging) sums[name] += increase;
      if (!is_whole) continue;
      for (const auto& [name, sum] : sums)
        record.add_kernel_field(name, Kind::kCounter).value = sum;
    }
  }

  std::shared_ptr<OwnerMemory> memory_;
  std::vector<unsigned> ports_;
};

}  // namespace

SourcePointer make_owner_source(const DeviceContext& context,
                                std::shared_ptr<OwnerMemory>& memory) {
  if (!memory) memory = std::make_shared<OwnerMemory>();
  return std::make_unique<OwnerSource>(context, memory);
}

}  // namespace rdmastat
