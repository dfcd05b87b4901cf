#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Scan);

template <class T, class Op>
std::vector<T> serial_scan(std::vector<T> values, Op op, T total, bool exclusive) {
  for (T& value : values) {
    const T before = std::exchange(total, static_cast<T>(op(total, value)));
    value = exclusive ? before : total;
  }
  return values;
}

constexpr auto wrapping_add = []<class T>(T a, T b) {
  using Wide = std::conditional_t<std::is_integral_v<T>, u64, T>;
  return static_cast<Wide>(a) + static_cast<Wide>(b);
};

TEST_P(Scan, SumsEveryTypeAndEdgeSize) {
  bool exclusive = false;
  const auto test = [&]<class T>(T) {
    for (const std::size_t count : edge_sizes()) {
      auto x = random<T>(count);
      if constexpr (std::is_floating_point_v<T>)
        std::ranges::for_each(x, [](T& v) { v = std::floor(v * 8) + 9; });  // Sums are exact.
      const Guarded<T> out(stream, count);
      exclusive ? aw::exclusive_scan(stream, put(x), out.view) : aw::inclusive_scan(stream, put(x), out.view);
      ASSERT_TRUE(same(out.read(), serial_scan(x, wrapping_add, T{0}, exclusive)));
    }
  };
  for_all_types(test, 0, 4);
  exclusive = true;
  for_all_types(test, 2, 5);
}

TEST_P(Scan, WrapsAround) {
  const std::vector<u32> x(100'000, 0x40000001);
  const Guarded<u32> out(stream, x.size(), 1);
  aw::inclusive_scan(stream, put(x), out.view);
  EXPECT_TRUE(same(out.read(), serial_scan(x, wrapping_add, 0U, false)));
}

TEST_P(Scan, FloatsGiveTheSameBitsEveryRun) {
  const auto x = put(std::vector<float>(250'000, 0.1F));
  const aw::Array<float> sums(stream, x.size());
  aw::inclusive_scan(stream, x, sums);
  const std::vector<float> first = get(sums);
  EXPECT_NEAR(first.back(), 25'000, 2);
  for (int run = 0; run < 100; ++run) {
    aw::inclusive_scan(stream, x, sums);
    ASSERT_TRUE(same(get(sums), first));
  }
}

TEST_P(Scan, KeepsTheOrderOfOperandsInPlace) {
  for (const std::size_t count : {1, 777, 300'007}) {
    const auto maps = random_affines(count, bits);
    const auto array = put(maps);
    aw::exclusive_scan(stream, array, array, compose, {1, 0});
    EXPECT_TRUE(same(get(array), serial_scan(maps, compose, {1, 0}, true)));
  }
}

TEST_P(Scan, WidensAndFollowsStrides) {
  const auto x = put<u8>({200, 1, 200, 2, 200, 3});
  const aw::Array<i64> sums(stream, {2, 3});
  aw::inclusive_scan(stream, x.reshape({3, 2}).transpose(), sums);
  EXPECT_TRUE(same<i64>(get(sums), {200, 400, 600, 601, 603, 606}));
}

TEST_P(Scan, RunningMaximumOfATuple) {
  const auto x = random<i32>(50'000);
  const auto y = random<u64>(50'000);
  const auto on_device_x = put(x);
  const auto on_device_y = put(y);
  aw::inclusive_scan(stream, aw::zip(on_device_x, on_device_y), aw::zip(on_device_x, on_device_y),
                     aw::maximum);
  EXPECT_TRUE(same(get(on_device_x), serial_scan(x, std::ranges::max, x[0], false)));
  EXPECT_TRUE(same(get(on_device_y), serial_scan(y, std::ranges::max, y[0], false)));
}

// Tiny tiles make long chains of blocks, and several levels in the variant that waits for none.
TEST_P(Scan, BothVariantsWithManySmallTiles) {
  if (device.info().kind == aw::DeviceKind::software)
    GTEST_SKIP() << "it has one variant, which the other tests cover";
  const auto maps = random_affines(400'009, bits);
  for (const int variant : {0, 1, 3}) {
    aw::Stream small(reopen([&](aw::DeviceOptions& options) {
      options.restrictions.forward_progress = variant != 0;
      options.tuning = {{"scan.block", 64}, {"scan.bytes", 16}, {"scan.window", std::max(variant, 1)}};
    }));
    const auto array = aw::upload(small, maps);
    aw::inclusive_scan(small, array, array, compose, {1, 0});
    EXPECT_TRUE(same(aw::download(small, array), serial_scan(maps, compose, {1, 0}, false))) << variant;
  }
}

TEST_P(Scan, PrefetchingChangesNothing) {
  aw::Stream other = tuned({{"scan.ahead", 64}, {"compact.ahead", 64}});
  const auto x = aw::upload(other, std::vector<u32>(100'001, 1));
  const aw::Array<u32> kept(other, x.size());
  aw::exclusive_scan(other, x, x);
  EXPECT_EQ(aw::copy_if(other, x, kept, [](auto v) { return v < 99'000; }).read(other), 99'000);
  EXPECT_TRUE(same(aw::download(other, kept.slice(0, 99'000)), counting<u32>(99'000)));
}

TEST_P(Scan, BadArguments) {
  const aw::Array<i32> x(stream, 10);
  EXPECT_TRUE(rejects({"inclusive_scan", "the output", "(10)", "(9)"},
                      [&] { aw::inclusive_scan(stream, x, aw::Array<i32>(stream, 9)); }));
  EXPECT_TRUE(rejects({"exclusive_scan", "overlaps"}, [&] { aw::exclusive_scan(stream, x, x.reverse()); }));
}

}  // namespace
