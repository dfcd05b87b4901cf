#include "support/references.hpp"

namespace {

DEVICE_SUITE(Segmented);

constexpr std::size_t count = 50'003;

/// Offsets into `count` elements: no segment, an empty one, one of all, tiny ones, middling ones, and a mix
/// with crowds of empty ones that leaves both ends out.
std::vector<std::vector<i64>> layouts(std::mt19937_64& bits) {
  const auto drawn = [](i64 first, i64 last, const std::function<u64()>& length) {
    std::vector<i64> offsets{first};
    while (offsets.back() < last)
      offsets.push_back(std::min(last, offsets.back() + static_cast<i64>(length())));
    return offsets;
  };
  std::vector<i64> mix = drawn(7, count - 9, [&] { return bits() % (u64{1} << bits() % 15); });
  mix.insert(mix.begin() + 3, 13'000, mix[3]);
  mix.insert(mix.end(), 7000, mix.back());
  return {{5},
          {9, 9},
          {0, count},
          drawn(0, count, [&] { return bits() % 8; }),
          drawn(0, count, [&] { return bits() % 9000; }),
          mix};
}

TEST_P(Segmented, ReduceAndScanKeepTheOperandsInOrder) {
  const auto maps = random_affines(count, bits);
  for (const auto& offsets : layouts(bits)) {
    SCOPED_TRACE(offsets.size());
    const aw::Array<Affine<u32>> totals(stream, offsets.size() - 1);
    const auto inclusive = put(maps);
    const auto exclusive = put(maps);
    aw::segmented_reduce(stream, inclusive, put(offsets), totals, compose, no_change);
    aw::segmented_inclusive_scan(stream, inclusive, put(offsets), inclusive, compose, no_change);
    aw::segmented_exclusive_scan(stream, exclusive, put(offsets), exclusive, compose, no_change);
    ASSERT_TRUE(same(get(totals), serial_totals(maps, offsets)));
    ASSERT_TRUE(same(get(inclusive), serial_scan(maps, offsets, false)));
    ASSERT_TRUE(same(get(exclusive), serial_scan(maps, offsets, true)));
  }
}

TEST_P(Segmented, TotalsGatherFromHundredsOfWindows) {
  stream = tuned({{"segmented.block", 64}, {"segmented.bytes", 24}});
  const auto maps = random_affines(count, bits);
  for (const auto& offsets : layouts(bits)) {
    const aw::Array<Affine<u32>> totals(stream, offsets.size() - 1);
    aw::segmented_reduce(stream, put(maps), put(offsets), totals, compose, no_change);
    ASSERT_TRUE(same(get(totals), serial_totals(maps, offsets))) << offsets.size();
  }
}

TEST_P(Segmented, BuiltinOperatorsWidenAtEveryEdgeSize) {
  for (const std::size_t size : edge_sizes()) {
    const auto values = random<i8>(size);
    const auto third = static_cast<u32>(size / 3);
    const auto offsets = put<u32>({0, third, third, static_cast<u32>(size)});
    const Guarded<i64> totals(stream, 3);
    const Guarded<i64> sums(stream, size, 1);
    aw::segmented_reduce(stream, put(values), offsets, totals.view);
    aw::segmented_inclusive_scan(stream, put(values), offsets, sums.view);
    std::vector<i64> expected(values.begin(), values.end());
    for (std::size_t i = 1; i < size; ++i) expected[i] += i == third ? 0 : expected[i - 1];
    ASSERT_TRUE(same(sums.read(), expected));
    ASSERT_TRUE(
        same<i64>(totals.read(), {third == 0 ? 0 : expected[third - 1], 0, size == 0 ? 0 : expected.back()}));
  }
}

TEST_P(Segmented, FloatSumsRepeatTheirBits) {
  const auto values = put(random<float>(count));
  const auto offsets = put(layouts(bits).back());
  const aw::Array<float> totals(stream, offsets.size() - 1);
  aw::segmented_reduce(stream, values, offsets, totals);
  const auto first = get(totals);
  for (int run = 0; run < 10; ++run) {
    aw::segmented_reduce(stream, values, offsets, totals);
    ASSERT_TRUE(same(get(totals), first));
  }
}

TEST_P(Segmented, SortPairsStably) {
  auto keys = random<float>(count);
  for (std::size_t i = 0; i < count; i += 2) keys[i] = std::array{0.0F, -0.0F, NAN, 0.5F}[bits() % 4];
  for (const auto& offsets : layouts(bits)) {
    SCOPED_TRACE(offsets.size());
    const auto sorted = put(keys);
    const auto origins = put(counting<i64>(count));
    aw::segmented_sort_pairs(stream, sorted, origins, put(offsets), sorted, origins,
                             aw::OrderOptions{aw::Order::descending});
    const auto order = serial_argsort(keys, offsets, aw::Order::descending);
    ASSERT_TRUE(same(get(origins), order));
    ASSERT_TRUE(same(get(sorted), permuted(keys, order)));
  }
}

TEST_P(Segmented, SortKeysWithALambda) {
  const auto keys = random<i16>(count);
  for (const auto& offsets : layouts(bits)) {
    const Guarded<i16> sorted(stream, count, 3);
    aw::segmented_sort(stream, put(keys), put(offsets), sorted.view, [](auto a, auto b) { return a < b; });
    auto expected = permuted(keys, serial_argsort(keys, offsets));
    std::fill(expected.begin(), expected.begin() + offsets.front(), 99);
    std::fill(expected.begin() + offsets.back(), expected.end(), 99);
    ASSERT_TRUE(same(sorted.read(), expected)) << offsets.size();
  }
}

TEST_P(Segmented, BadOffsetsAreReportedAndNothingIsWritten) {
  const auto values = put(random<i8>(count));
  const std::array<std::pair<std::vector<u32>, std::vector<std::string>>, 2> cases{
      {{{0, 40'000, 30, count}, {"the offsets run backwards", "offset 2 is 30"}},
       {{0, 5, 9, count + 1}, {"the offsets leave the input", "offset 3 is 50004"}}}};
  for (const auto& [bad, message] : cases) {
    const Guarded<i64> wide(stream, count);
    const Guarded<i8> sorted(stream, count);
    aw::segmented_reduce(stream, values, put(bad), wide.view.slice(0, 3));
    EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, message, [&] { stream.sync(); }));
    aw::segmented_inclusive_scan(stream, values, put(bad), wide.view);
    EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"segmented_inclusive_scan: the offsets"},
                      [&] { stream.sync(); }));
    aw::segmented_sort(stream, values, put(bad), sorted.view);
    EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, message, [&] { stream.sync(); }));
    wide.read(0);
    sorted.read(0);
  }
  const auto total = put<aw::half>({aw::half(1.5F)});  // It is summed in a wider type.
  aw::segmented_reduce(stream, values, put<i32>({-3, 4}), total);
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"offset 0 is -3"}, [&] { stream.sync(); }));
  EXPECT_EQ(static_cast<float>(get(total)[0]), 1.5F);
}

TEST_P(Segmented, BadArguments) {
  const aw::Array<i32> x(stream, 12);
  const aw::Array<i32> offsets(stream, 4);
  EXPECT_TRUE(rejects({"the totals", "(3)", "(4)"},
                      [&] { aw::segmented_reduce(stream, x, offsets, aw::Array<i32>(stream, 4)); }));
  EXPECT_TRUE(rejects({"the offsets", "none"}, [&] { aw::segmented_sort(stream, x, offsets.slice(0, 0)); }));
  EXPECT_TRUE(
      rejects({"overlaps the offsets"}, [&] { aw::segmented_exclusive_scan(stream, x, x.slice(0, 3), x); }));
  EXPECT_TRUE(
      rejects({"overlaps the input"}, [&] { aw::segmented_reduce(stream, x, offsets, x.slice(0, 3)); }));
}

}  // namespace
