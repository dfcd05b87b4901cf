#include "support/references.hpp"

namespace {

DEVICE_SUITE(Compact);

/// Keys in runs of 1 to `longest`, and where those begin and end.
std::pair<std::vector<i16>, std::vector<i64>> random_runs(std::size_t count, std::size_t longest,
                                                          std::mt19937_64& bits) {
  std::vector<i16> keys;
  std::vector<i64> offsets{0};
  for (i16 key = 0; keys.size() < count; key = static_cast<i16>((key + 1 + bits() % 3) % 5)) {
    keys.resize(std::min(count, keys.size() + 1 + bits() % longest), key);
    offsets.push_back(static_cast<i64>(keys.size()));
  }
  return {keys, offsets};
}

TEST_P(Compact, CopyIfAndPartitionAtEveryEdgeSize) {
  for_all_types(
      [&]<class T>(T) {
        for (const std::size_t count : edge_sizes()) {
          auto values = random<T>(count);
          const T limit = count == 0 ? T{} : values[bits() % count];
          const auto input = put(values);
          const Guarded<T> kept(stream, count + 2, 5);
          const Guarded<T> parts(stream, count, 3);
          const auto below = [&](auto x) { return x < aw::arg(limit); };
          const aw::Scalar<i64> copied = aw::copy_if(stream, input, kept.view, below);
          const aw::Scalar<i64> in_front = aw::partition(stream, input, parts.view, below);
          const i64 expected =
              std::stable_partition(values.begin(), values.end(), [&](T x) { return x < limit; }) -
              values.begin();
          ASSERT_EQ(copied.read(stream), expected);
          ASSERT_EQ(in_front.read(stream), expected);
          ASSERT_TRUE(same(kept.read(expected), first_of(values, expected)));
          ASSERT_TRUE(same(parts.read(), values));
        }
      },
      0, 5);
}

TEST_P(Compact, FlagsChooseAmongTuplesOfAMatrix) {
  auto flags = random<u8>(std::size_t{300} * 70);
  for (u8& flag : flags) flag &= 0x81;
  const auto values = random<float>(flags.size());
  const aw::Array<float> out_values(stream, flags.size());
  const aw::Array<i64> out_positions(stream, flags.size());
  const auto input = aw::zip(put(values).reshape({300, 70}), aw::indices({300, 70}));
  auto order = counting<i64>(flags.size());
  const i64 expected =
      std::stable_partition(order.begin(), order.end(), [&](i64 i) { return flags[i] != 0; }) - order.begin();

  EXPECT_EQ(aw::copy_if(stream, input, put(flags).reshape({300, 70}), aw::zip(out_values, out_positions))
                .read(stream),
            expected);
  EXPECT_TRUE(same(get(out_positions.slice(0, expected)), first_of(order, expected)));
  EXPECT_EQ(aw::partition(stream, input, put(flags).reshape({300, 70}), aw::zip(out_values, out_positions))
                .read(stream),
            expected);
  EXPECT_TRUE(same(get(out_values), permuted(values, order)));
}

TEST_P(Compact, NoneAllAndLargeTiles) {
  aw::Stream other = tuned({{"compact.large_from", 0},
                            {"compact.large_bytes", is_software() ? 20 : 280},
                            {"compact.large_block", 64}});
  const auto values = counting<u32>(60'001);
  for (const u32 limit : {0U, 1U, 60'000U, 60'001U}) {
    const Guarded<u32> kept(other, values.size());
    EXPECT_EQ(
        aw::copy_if(other, aw::upload(other, values), kept.view, [&](auto x) { return x < aw::arg(limit); })
            .read(other),
        limit);
    EXPECT_TRUE(same(kept.read(limit), counting<u32>(limit)));
  }
}

TEST_P(Compact, RunsOfEveryLength) {
  for (const std::size_t count : edge_sizes()) {
    const auto [keys, offsets] = random_runs(count, std::size_t{1} << bits() % 17, bits);
    const std::size_t runs = offsets.size() - 1;
    const auto maps = random_affines(count, bits);
    const auto input = put(keys);
    const std::array<Guarded<i16>, 3> firsts{{{stream, count}, {stream, count}, {stream, count}}};
    const Guarded<i32> lengths(stream, count, 1);
    const aw::Array<Affine<u32>> totals(stream, count);
    ASSERT_EQ(aw::unique(stream, input, firsts[0].view).read(stream), runs);
    ASSERT_EQ(aw::run_length_encode(stream, input, firsts[1].view, lengths.view).read(stream), runs);
    ASSERT_EQ(
        aw::reduce_by_key(stream, input, put(maps), firsts[2].view, totals, compose, no_change).read(stream),
        runs);

    std::vector<i32> expected(runs);
    for (std::size_t i = 0; i < runs; ++i) expected[i] = static_cast<i32>(offsets[i + 1] - offsets[i]);
    for (const auto& each : firsts)
      ASSERT_TRUE(same(each.read(runs), permuted(keys, first_of(offsets, runs))));
    ASSERT_TRUE(same(lengths.read(runs), expected));
    ASSERT_TRUE(same(get(totals.slice(0, runs)), serial_totals(maps, offsets)));
  }
}

TEST_P(Compact, WhatCountsAsEqual) {
  const aw::Array<float> out(stream, 7);
  const auto floats = put<float>({-0.0F, 0.0F, NAN, NAN, 1.25F, 1.5F, 2});
  EXPECT_EQ(aw::unique(stream, floats, out).read(stream), 6);
  EXPECT_TRUE(same(get(out.slice(0, 6)), {-0.0F, NAN, NAN, 1.25F, 1.5F, 2.0F}));
  EXPECT_EQ(aw::unique(stream, floats.slice(4, 7), out,
                       [](auto earlier, auto later) { return later - earlier < 0.3; })
                .read(stream),
            2);
  EXPECT_TRUE(same(get(out.slice(0, 2)), {1.25F, 2.0F}));

  const aw::Array<i32> first(stream, 4);
  const aw::Array<i32> second(stream, 4);
  const aw::Array<i64> sums(stream, 4);
  const auto keys = aw::zip(put<i32>({1, 1, 1, 2}), put<i32>({5, 5, 6, 6}));
  EXPECT_EQ(
      aw::reduce_by_key(stream, keys, put<u8>({200, 100, 7, 9}), aw::zip(first, second), sums).read(stream),
      3);
  EXPECT_TRUE(same<i64>(get(sums.slice(0, 3)), {300, 7, 9}));
}

TEST_P(Compact, BadArguments) {
  const aw::Array<i32> x(stream, 300);
  const aw::Array<i32> y(stream, 300);
  const auto any = [](auto v) { return v != 0; };
  EXPECT_TRUE(rejects({"copy_if", "the output", "300", "299"},
                      [&] { aw::copy_if(stream, x, y.slice(0, 299), any); }));
  EXPECT_TRUE(rejects({"partition", "the flags", "(300)", "(5)"},
                      [&] { aw::partition(stream, x, x.slice(0, 5), y); }));
  EXPECT_TRUE(rejects({"unique", "the output overlaps the input"}, [&] { aw::unique(stream, x, x); }));
  EXPECT_TRUE(rejects({"the lengths", "overlap"}, [&] { aw::run_length_encode(stream, x, y, y); }));
  EXPECT_TRUE(rejects({"the lengths", "uint8", "300"},
                      [&] { aw::run_length_encode(stream, x, y, aw::Array<u8>(stream, 300)); }));
  EXPECT_TRUE(rejects({"the values", "(7)"},
                      [&] { aw::reduce_by_key(stream, x, x.slice(0, 7), y, aw::Array<i32>(stream, 300)); }));
}

}  // namespace
