#include "support/references.hpp"

namespace {

DEVICE_SUITE(Merge);

constexpr auto by_last_digits = [](auto a, auto b) { return a % 100 < b % 100; };

std::vector<u32> last_digits(std::vector<u32> keys) {
  for (u32& key : keys) key %= 100;
  return keys;
}

TEST_P(Merge, EveryTypeAndSplit) {
  for_all_types(
      [&]<class T>(T) {
        const aw::OrderOptions options{static_cast<aw::Order>(bits() % 2)};
        for (const std::size_t count : edge_sizes()) {
          const std::array<i64, 3> splits{0, static_cast<i64>(bits() % (count + 1)), static_cast<i64>(count)};
          const i64 split = splits[std::min<u64>(bits() % 6, 1 + bits() % 2)];
          auto keys = random<T>(count);
          keys = permuted(keys, serial_argsort(keys, {0, split, splits[2]}, options.order));
          const auto both = put(keys);
          const Guarded<T> merged(stream, count, 3);
          aw::merge(stream, both.slice(0, split), both.slice(split, count), merged.view, options);
          ASSERT_TRUE(same(merged.read(), permuted(keys, serial_argsort(keys, options.order))));
        }
      },
      1, 5);
}

TEST_P(Merge, PairsWithALambdaAreStable) {
  auto keys = random<u32>(30'000);
  keys = permuted(keys, serial_argsort(last_digits(keys), {0, 11'111, 30'000}));
  const auto values = random_affines(keys.size(), bits);
  const auto k = put(keys);
  const auto v = put(values);
  const aw::Array<u32> merged_keys(stream, keys.size());
  const aw::Array<Affine<u32>> merged_values(stream, keys.size());
  aw::merge_pairs(stream, k.slice(0, 11'111), v.slice(0, 11'111), k.slice(11'111, 30'000),
                  v.slice(11'111, 30'000), merged_keys, merged_values, by_last_digits);
  const auto order = serial_argsort(last_digits(keys));
  EXPECT_TRUE(same(get(merged_keys), permuted(keys, order)));
  EXPECT_TRUE(same(get(merged_values), permuted(values, order)));
}

TEST_P(Merge, SortWithALambdaIsStableAtEveryEdgeSize) {
  for (const int small_tiles : {0, 8}) {
    aw::Stream other = tuned({{"merge.small_tiles", small_tiles}});
    for (const std::size_t count : edge_sizes()) {
      const auto keys = random<u32>(count);
      const Guarded<u32> sorted(other, count, 7);
      aw::merge_sort(other, aw::upload(other, keys), sorted.view, by_last_digits);
      ASSERT_TRUE(same(sorted.read(), permuted(keys, serial_argsort(last_digits(keys))))) << count;
    }
  }
}

TEST_P(Merge, SortPairsInPlaceByDistance) {
  const auto keys = random<float>(50'001);
  const auto on_device = put(keys);
  const auto values = put(counting<i64>(keys.size()));
  const float target = 0.25F;
  aw::merge_sort_pairs(stream, on_device, values,
                       [&](auto a, auto b) { return abs(a - aw::arg(target)) < abs(b - aw::arg(target)); });
  std::vector<float> distances;
  for (const float key : keys) distances.push_back(std::abs(key - target));
  EXPECT_TRUE(same(get(values), serial_argsort(distances)));
  EXPECT_TRUE(same(get(on_device), permuted(keys, serial_argsort(distances))));
}

TEST_P(Merge, ValuesWiderThanATileCouldHold) {
  if (is_software()) GTEST_SKIP() << "it compiles many kernels that other tests cover";
  using Wide = std::array<u64, 40>;
  const auto keys = random<i32>(3000);
  std::vector<Wide> values(keys.size());
  for (Wide& value : values) std::ranges::generate(value, std::ref(bits));
  const auto k = put(keys);
  const auto v = put(values);
  const aw::Array<Wide> merged(stream, keys.size());
  aw::segmented_sort_pairs(stream, k, v, put<i32>({0, 1000, 3000}));
  aw::merge_pairs(stream, k.slice(0, 1000), v.slice(0, 1000), k.slice(1000, 3000), v.slice(1000, 3000),
                  aw::Array<i32>(stream, 3000), merged, aw::Order::ascending);
  EXPECT_TRUE(same(get(merged), permuted(values, serial_argsort(keys))));
}

TEST_P(Merge, AnInconsistentOrderStaysInBounds) {
  aw::Stream checked(reopen([](auto& options) { options.checked = true; }));
  const auto keys = aw::upload(checked, random<u32>(60'000));
  const Guarded<u32> out(checked, keys.size());
  aw::merge(checked, keys.slice(0, 20'000), keys.slice(20'000, 60'000), out.view);
  if (!is_software())
    aw::merge_sort(checked, keys, out.view, [](auto a, auto b) { return (a ^ b) % 3 == 0; });
  EXPECT_NO_THROW(out.read());
}

TEST_P(Merge, BoundsAgreeWithTheStandardLibrary) {
  for (const std::size_t count : {0, 1, 2, 1000, 4097}) {
    auto sorted = random<i8>(count);
    std::ranges::sort(sorted);
    const auto needles = random<i8>(600);
    const Guarded<i64> lower(stream, needles.size());
    const Guarded<i64> upper(stream, needles.size());
    aw::lower_bound(stream, put(sorted), put(needles).reshape({20, 30}), lower.view.reshape({20, 30}));
    aw::upper_bound(stream, put(sorted).reverse(), put(needles), upper.view,
                    [](auto a, auto b) { return a > b; });
    std::vector<i64> below;
    std::vector<i64> not_below;
    for (const i8 needle : needles) {
      below.push_back(std::ranges::lower_bound(sorted, needle) - sorted.begin());
      not_below.push_back(static_cast<i64>(count) - below.back());
    }
    ASSERT_TRUE(same(lower.read(), below));
    ASSERT_TRUE(same(upper.read(), not_below));
  }
}

TEST_P(Merge, BoundsOrderFloatsAsTheSortDoes) {
  const auto sorted = put<float>({-INFINITY, -0.0F, 0.0F, 1, NAN, NAN});
  const auto needles = put<float>({0.0F, INFINITY, NAN});
  const aw::Array<i64> positions(stream, 3);
  aw::lower_bound(stream, sorted, needles, positions);
  EXPECT_TRUE(same<i64>(get(positions), {1, 4, 4}));
  aw::upper_bound(stream, sorted, needles, positions);
  EXPECT_TRUE(same<i64>(get(positions), {3, 4, 6}));
}

TEST_P(Merge, BadArguments) {
  const aw::Array<i32> x(stream, 12);
  const aw::Array<i32> y(stream, 24);
  EXPECT_TRUE(rejects({"merge", "the merged keys", "(24)", "(20)"},
                      [&] { aw::merge(stream, x, x, y.slice(0, 20)); }));
  EXPECT_TRUE(rejects({"overlaps the second input"}, [&] { aw::merge(stream, x, y.slice(12, 24), y); }));
  EXPECT_TRUE(
      rejects({"merge_sort", "one axis", "(3, 4)"}, [&] { aw::merge_sort(stream, x.reshape({3, 4})); }));
  EXPECT_TRUE(rejects({"the lambda's result"},
                      [&] { aw::merge_sort(stream, x, [](auto a, auto b) { return std::tuple{a, b}; }); }));
  EXPECT_TRUE(rejects({"lower_bound", "the positions", "(12)"},
                      [&] { aw::lower_bound(stream, y, x, aw::Array<i64>(stream, 3)); }));
}

}  // namespace
