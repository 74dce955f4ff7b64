#include "collect/series.h"

#include <gtest/gtest.h>

#include "model/vendor.h"

namespace rdmastat {
namespace {

TEST(PortCounters, AResetIsNoWrapEvenWhileSetsAreBound) {
  Record raw;
  for (const char* name : {"out_of_buffer", "np_cnp_sent"}) {
    const Vendor& mlx5 = vendor_by_bus_driver("mlx5_core");
    raw.fields.push_back({.name = name,
                          .kind = Kind::kCounter,
                          .spec = find_counter(mlx5, CounterGroup::kHardware, name)});
  }
  Series series(raw, 1);
  const auto read = [&](std::uint64_t narrow, std::uint64_t wide) {
    raw.fields[0].value = narrow;
    raw.fields[1].value = wide;
    series.take(raw, std::array<std::size_t, 2>{0, 1}, {.include_bound_sets = true}, Instant{});
    return series.record().value("out_of_buffer");
  };
  EXPECT_EQ(read(4'248'111'219, 1'000'000), 4'248'111'219U);
  EXPECT_EQ(read(0, 0), 0U);
  EXPECT_TRUE(series.was_reset());
}

}  // namespace
}  // namespace rdmastat
