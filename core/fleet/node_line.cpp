#include "fleet/node_line.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/count.h"
#include "store/rate_window.h"

namespace rdmastat {
namespace {

using metrics::kNode;

enum class Conversion { kTotalOfBits, kPerSecond, kPerMinute, kShareOfTime, kShareOfWaiting };

struct NodeRate {
  Metric counter;
  Metric figure;
  Metric total;
  Conversion conversion;
};

constexpr auto kNodeRates = [] {
  using enum Conversion;
  using metrics::kLink, metrics::kPort, metrics::kPriority;
  return std::to_array<NodeRate>({
      {kPort["rx_bytes"], kNode["rx_bps"], kNode["rx_bytes"], kTotalOfBits},
      {kPort["tx_bytes"], kNode["tx_bps"], kNode["tx_bytes"], kTotalOfBits},
      {kPriority["pause_rx_us"], kNode["pause_rx_ppm"], kNode["pause_rx_us"], kShareOfTime},
      {kLink["pause_rx_us"], kNode["pause_rx_ppm"], kNode["pause_rx_us"], kShareOfTime},
      {kPriority["pause_tx_us"], kNode["pause_tx_ppm"], kNode["pause_tx_us"], kShareOfTime},
      {kLink["pause_tx_us"], kNode["pause_tx_ppm"], kNode["pause_tx_us"], kShareOfTime},
      {kPort["tx_wait_ticks"], kNode["tx_wait_ppm"], kNode["tx_wait_us"], kShareOfWaiting},
      {kPort["cnp_handled"], kNode["cnp_handled_per_minute"], kNode["cnp_handled"], kPerMinute},
      {kPort["cnp_sent"], kNode["cnp_sent_per_minute"], kNode["cnp_sent"], kPerMinute},
      {kPort["retransmit_timeout"], kNode["retransmit_timeout_per_minute"],
       kNode["retransmit_timeout"], kPerMinute},
      {kPort["symbol_error"], kNode["link_errors_per_minute"], kNode["link_errors"], kPerMinute},
      {kPort["icrc_error"], kNode["link_errors_per_minute"], kNode["link_errors"], kPerMinute},
      {kLink["symbol_error"], kNode["link_errors_per_minute"], kNode["link_errors"], kPerMinute},
      {kLink["crc_error"], kNode["link_errors_per_minute"], kNode["link_errors"], kPerMinute},
      {kLink["fec_uncorrectable_blocks"], kNode["link_errors_per_minute"], kNode["link_errors"],
       kPerMinute},
      {kLink["fec_corrected_bits"], kNode["fec_corrected_bps"], kNode["fec_corrected_bits"],
       kPerSecond},
  });
}();

std::optional<double> convert(Conversion conversion, Rise rise, const PortSnapshot& port) {
  constexpr double kMillion = 1e6;
  switch (conversion) {
    case Conversion::kTotalOfBits:
      return rise.per_second() * 8;
    case Conversion::kPerSecond:
      return events_a_second(rise);
    case Conversion::kPerMinute:
      return events_a_second(rise) * 60;
    case Conversion::kShareOfTime:
      return share_of_time(rise, {}) * kMillion;
    case Conversion::kShareOfWaiting:
      break;
  }
  const Value bps = port.records.one(metrics::kPort)->last(metrics::kPort["rate_bps"]);
  if (port.info->link_layer != "InfiniBand" || bps.value_or(0) == 0) return std::nullopt;
  return share_of_waiting(rise, static_cast<double>(*bps)) * kMillion;
}

// Not a number where a part of a total is missing, which then spoils every sum that it is in.
void join(std::optional<double>& all, std::optional<double> one, Conversion conversion) {
  if (!one) return;
  all = conversion == Conversion::kTotalOfBits ? all.value_or(0) + *one
                                               : std::max(all.value_or(0), *one);
}

constexpr bool is_share(const NodeRate& rate) {
  return rate.conversion == Conversion::kShareOfTime ||
         rate.conversion == Conversion::kShareOfWaiting;
}

// Adds what a counter that was just read has gained: events are summed, and of the microseconds
// only those of the counter that waited longest count.
void add_gain(Value& gain, const NodeRate& rate, Rise rise, const PortSnapshot& port) {
  std::uint64_t own = rise.events;
  if (rate.conversion == Conversion::kShareOfWaiting) {
    const std::optional<double> ppm = convert(rate.conversion, rise, port);
    if (!ppm) return;
    own = static_cast<std::uint64_t>(std::llround(*ppm * to_seconds(rise.over)));
  }
  gain = is_share(rate) ? std::max(gain.value_or(0), own) : gain.value_or(0) + own;
}

struct DeviceRate {
  std::optional<double> figure;
  Value gain;                // empty if this collection read none of the counters
  bool awaits_turn = false;  // some counter does, so the figure is incomplete
};

DeviceRate rate_of(const NodeRate& rate, const DeviceSnapshot& device) {
  const bool is_between_turns = device.is_partial && device.stall.kind == Stall::kNone;
  DeviceRate found;
  bool lacks_a_part = false;
  for (const PortSnapshot& port : device.ports) {
    if (port.info->is_representor()) continue;
    for (const Record* record : port.records.of(*rate.counter.family)) {
      const Field* field = record->find(rate.counter);
      if (field == nullptr || !field->last) continue;
      if (field->value) add_gain(found.gain, rate, field->rise, port);
      if (is_between_turns && !field->value && field->cadence != Cadence::zero()) {
        found.awaits_turn = true;
      } else if (const Rise rise = recent_rise(*field); field->value && rise.is_known()) {
        join(found.figure, convert(rate.conversion, rise, port), rate.conversion);
      } else {
        lacks_a_part = true;
      }
    }
  }
  if (lacks_a_part && rate.conversion == Conversion::kTotalOfBits && !device.info->is_virtual)
    found.figure = NAN;
  return found;
}

}  // namespace

NodeLine::NodeLine() : record_(make_record(kNode)) {}

Record& NodeLine::update(const Snapshot& snapshot, Value worst_level, std::size_t stalled_devices) {
  std::array<Figure, metrics::kNodeFields.size()> host{};
  const Totals before = totals_;
  for (const DeviceSnapshot* device : snapshot.devices) {
    std::vector<Row>& rows = devices_[device->instance];
    rows.resize(kNodeRates.size());
    for (std::size_t i = 0; i < kNodeRates.size(); ++i) {
      const NodeRate& rate = kNodeRates[i];
      Row& row = rows[i];
      const auto [figure, gain, awaits_turn] = rate_of(rate, *device);
      if (!awaits_turn) row.figure = figure;
      join(host[rate.figure.place], row.figure, rate.conversion);

      if (std::exchange(row.was_read, gain.has_value()))
        row.total_when_read = before[rate.total.place].value_or(0);
      if (!gain) continue;
      // Devices wait at the same time, so each one's time counts from when it was last read.
      Value& total = totals_[rate.total.place];
      total = is_share(rate) ? std::max(total.value_or(0), row.total_when_read + *gain)
                             : total.value_or(0) + *gain;
    }
  }
  if (devices_.size() > snapshot.devices.size()) {
    std::erase_if(devices_, [&](const auto& entry) {
      return std::ranges::count(snapshot.devices, entry.first, &DeviceSnapshot::instance) == 0;
    });
  }

  constexpr double kLargest = 9e18;  // of a field; the comparison is false for what is not a number
  constexpr double kRoundingError = 1e-6;
  for (std::size_t place = 0; place < host.size(); ++place) {
    const double figure = host[place].value_or(NAN);
    record_.fields[place].value =
        figure <= kLargest ? Value(static_cast<std::uint64_t>(std::ceil(figure - kRoundingError)))
                           : totals_[place];
  }
  record_.set(kNode["level"], worst_level);
  record_.set(kNode["stalled_devices"], stalled_devices);
  return record_;
}

}  // namespace rdmastat
