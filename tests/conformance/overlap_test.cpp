// Mapped arrays, and pipelines.

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Mapped);
DEVICE_SUITE(Pipelines);

template <class Range>
auto as_vector(const Range& range) {
  return std::vector(range.begin(), range.end());
}

TEST_P(Mapped, OpsSeeTheHostsWritesAndTheHostTheirs) {
  const aw::MappedArray<u32> x(device, 5000);
  const aw::MappedArray<u32> y(device, 5000);
  for (int round = 0; round < 2; ++round) {
    std::vector<u32> values = random<u32>(x.size());
    std::ranges::copy(values, x.host().begin());
    aw::sort(stream, x, y);
    aw::inclusive_scan(stream, y, y);
    stream.sync();
    std::ranges::sort(values);
    std::partial_sum(values.begin(), values.end(), values.begin());
    EXPECT_TRUE(same(as_vector(y.host()), values));
  }
}

TEST_P(Mapped, AStridedWriteLeavesTheRestAlone) {
  const aw::MappedArray<i32> x(device, {2, 3});
  std::ranges::fill(x.host(), 1);
  aw::fill(stream, x.transpose().at(1), 5);
  stream.sync();
  EXPECT_EQ(as_vector(x.host()), (std::vector{1, 5, 1, 1, 5, 1}));
}

TEST_P(Mapped, CopiesKeepTheStreamsOrder) {
  const aw::MappedArray<i32> x(device, 1000);
  const aw::MappedArray<i32> y(device, 1000);
  const aw::HostArray<i32> pinned(device, 1000);
  aw::fill(stream, x, 7);
  aw::upload(stream, counting<i32>(1000), x);
  aw::copy(stream, x, y);
  aw::copy(stream, y, pinned);
  aw::fill(stream, x, 3);
  EXPECT_EQ(get(x), std::vector(1000, 3));
  EXPECT_EQ(as_vector(y.host()), counting<i32>(1000));
  EXPECT_EQ(as_vector(pinned), counting<i32>(1000));
  y.host()[0] = 9;
  EXPECT_EQ(get(y.slice(0, 2)), (std::vector{9, 1}));
  EXPECT_TRUE(aw::MappedArray<i32>(device, 0).host().empty());
}

TEST_P(Mapped, AGraphTakesNewNumbersThroughOne) {
  const aw::MappedArray<i32> step(device, {});
  const aw::MappedArray<i32> total(device, 1);
  total.host()[0] = 0;
  const aw::Graph graph(stream, [&] { aw::transform(stream, total, step, total, aw::plus); });
  for (const i32 value : {3, 40, 500}) {
    step.host()[0] = value;
    graph.replay(stream);
    stream.sync();
  }
  EXPECT_EQ(total.host()[0], 543);
}

TEST_P(Pipelines, TransformTakesAnyMixOfPinnedAndPageableMemory) {
  for (const unsigned streams : {1, 3}) {
    aw::Pipeline pipeline(device, {.chunk_bytes = 8000, .streams = streams});
    for (const std::size_t count : {0, 1, 999, 1000, 1001, 10'007}) {
      const std::vector<u8> a = random<u8>(count);
      const aw::HostArray<i32> b(device, count);
      std::ranges::copy(random<i32>(count), b.begin());
      std::vector<i64> expected(count);
      std::ranges::transform(a, b, expected.begin(), [](i64 x, i64 y) { return x * y; });
      const auto product = [](auto x, auto y) { return aw::cast<i64>(x) * y; };

      std::vector<i64> pageable(count);
      const aw::HostArray<i64> pinned(device, count);
      pipeline.transform(a, b, pageable, product);
      pipeline.transform(a, b, pinned, product);
      EXPECT_TRUE(same(pageable, expected));
      EXPECT_TRUE(same(as_vector(pinned), expected));
    }
  }
}

TEST_P(Pipelines, ChunksKnowTheirPlaceAndMayBeWrittenInPlace) {
  std::vector<u32> values(2500, 1);
  std::vector<u32> places(values.size());
  aw::Pipeline(device, {.chunk_bytes = 4000})
      .for_each_chunk(std::tie(values), std::tie(values, places),
                      [](aw::Stream& on, std::size_t first, auto in, auto sums, auto numbers) {
                        aw::inclusive_scan(on, in, sums);
                        aw::iota(on, numbers, first);
                      });
  EXPECT_EQ(places, counting<u32>(2500));
  for (u32& place : places) place = place % 1000 + 1;
  EXPECT_EQ(values, places);
}

TEST_P(Pipelines, ReduceKeepsTheOrderAndTakesLittleOfTheDevice) {
  aw::Pipeline pipeline(device, {.chunk_bytes = 16 << 10});
  const std::vector<u32> values = random<u32>(300'001);
  device.trim();
  const std::size_t before = device.statistics().bytes_in_use;
  EXPECT_EQ(pipeline.reduce<u64>(values, aw::plus), std::accumulate(values.begin(), values.end(), u64{0}));
  EXPECT_LT(device.statistics().peak_bytes_in_use - before, values.size() * sizeof(u32) / 10);
  EXPECT_EQ(pipeline.reduce(std::vector<i32>(), aw::multiplies), 1);

  std::vector<aw::half> halves(16'384, aw::half(100));
  std::fill(halves.begin() + 8192, halves.end(), aw::half(-99));
  EXPECT_EQ(pipeline.reduce(halves, aw::plus), 8192.0F);

  const std::vector<Affine<u32>> maps = random_affines(10'000, bits);
  const Affine<u32> identity{1, 0};
  EXPECT_EQ(pipeline.reduce(maps, compose, identity).shift,
            std::accumulate(maps.begin(), maps.end(), identity, compose).shift);
}

TEST_P(Pipelines, BadArgumentsAndFailuresLeaveItUsable) {
  aw::Pipeline pipeline(device, {.chunk_bytes = 40});
  std::vector<i32> values = counting<i32>(100);
  const std::span all(values);
  const auto negate = [](auto x) { return -x; };
  EXPECT_TRUE(rejects({"array 2", "100", "99"}, [&] { pipeline.transform(all, all.first(99), negate); }));
  EXPECT_TRUE(rejects({"overlaps"}, [&] { pipeline.transform(all.first(99), all.last(99), negate); }));
  EXPECT_TRUE(rejects({"1 to 16 streams"}, [&] { const aw::Pipeline none(device, {.streams = 0}); }));
  std::vector<i32> out(100);
  const auto give_up = [](aw::Stream& on, std::size_t first, auto chunk) {
    aw::fill(on, chunk, 1);
    if (first == 50) throw std::logic_error("the caller's own");
  };
  EXPECT_THROW(pipeline.for_each_chunk(std::tuple<>(), std::tie(out), give_up), std::logic_error);
  const auto nested = [&](auto&&...) { pipeline.transform(all, all, negate); };
  EXPECT_TRUE(
      rejects({"another call"}, [&] { pipeline.for_each_chunk(std::tuple<>(), std::tie(out), nested); }));
  static_assert(!std::copyable<aw::Pipeline> && std::movable<aw::Pipeline>);
  std::ranges::fill(out, 0);
  EXPECT_EQ(pipeline.reduce(values, aw::plus), 4950);
  EXPECT_EQ(out, std::vector(100, 0));
}

}  // namespace
