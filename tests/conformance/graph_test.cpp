#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Graphs);

TEST_P(Graphs, RecordingRunsNothingAndEachReplayRunsAll) {
  const aw::Array<u32> x = put(counting<u32>(1000));
  const aw::Graph graph(stream, [&] {
    for (u32 i = 1; i <= 10; ++i) aw::transform(stream, x, x, [&](auto v) { return v + aw::arg(i); });
  });
  EXPECT_EQ(get(x), counting<u32>(1000));
  for (int i = 0; i < 3; ++i) graph.replay(stream);
  std::vector<u32> expected = counting<u32>(1000);
  for (u32& value : expected) value += 3 * 55;
  EXPECT_EQ(get(x), expected);
}

TEST_P(Graphs, OpsWithScratchSeeTheDataOfEachReplay) {
  constexpr std::size_t side = 128;
  constexpr std::size_t count = side * side;
  const aw::Array<u32> keys(stream, count);
  const aw::Array<u32> sorted(stream, count);
  const aw::Array<u32> sums(stream, count);
  const aw::Array<u32> odd(stream, count);
  const aw::Array<u32> bins(stream, 7);
  const aw::Array<aw::half> small(stream, {side, side});
  const aw::Array<float> product(stream, {side, side});
  aw::Scalar<u32> largest;
  aw::Scalar<i64> kept;
  const auto work = [&] {
    aw::sort(stream, keys, sorted);
    aw::inclusive_scan(stream, sorted, sums);
    largest = aw::reduce(stream, sums, aw::maximum);
    aw::fill(stream, odd, 0);
    kept = aw::copy_if(stream, keys, odd, [](auto x) { return x % 2 == 1; });
    aw::histogram(stream, keys, 0, 0x1p32, bins);
    aw::transform(stream, keys.reshape({side, side}), small, [](auto x) { return x % 4; });
    aw::gemm(stream, small, small, product, [](auto x) { return x + aw::arg(0.5F); });
  };
  const auto results = [&] {
    return std::tuple(get(sums), largest.read(stream), get(odd), kept.read(stream), get(bins), get(product));
  };
  const aw::Graph graph(stream, work);
  const auto recorded = std::pair(largest, kept);
  for (int round = 0; round < 2; ++round) {
    std::tie(largest, kept) = recorded;
    aw::upload(stream, random<u32>(count), keys);
    graph.replay(stream);
    const auto replayed = results();
    work();
    EXPECT_TRUE(replayed == results());
  }
}

TEST_P(Graphs, ItKeepsItsArraysAndTheDataOfUploads) {
  const aw::HostArray<i32> out(device, 3);
  std::optional<aw::Graph> graph;
  {
    std::vector<i32> host{3, 1, 2};
    const aw::Array<i32> offset = put<i32>({10, 10, 10});
    graph.emplace(stream, [&] {
      const aw::Array<i32> values = aw::upload(stream, host);
      aw::axpy(stream, 1, offset, values);
      aw::copy(stream, values, out);
    });
    host.assign(3, 0);
  }
  const aw::Array<i32> other = put<i32>({7, 7, 7});
  graph->replay(stream);
  graph->replay(stream);
  graph.reset();
  EXPECT_EQ(get(other), (std::vector{7, 7, 7}));
  EXPECT_EQ(std::vector(out.begin(), out.end()), (std::vector{13, 11, 12}));
}

TEST_P(Graphs, StepsShareTheirScratch) {
  constexpr std::size_t count = 1 << 16;
  const aw::Array<u32> x = put(counting<u32>(count));
  const std::size_t before = device.statistics().bytes_in_use;
  const aw::Graph graph(stream, [&] {
    for (int i = 0; i < 21; ++i) {
      const aw::Array<u32> reversed(stream, count);
      aw::copy(stream, x.reverse(), reversed);
      aw::copy(stream, reversed, x);
      aw::inclusive_scan(stream, x, reversed);
    }
  });
  EXPECT_LT(device.statistics().bytes_in_use - before, 2 * count * sizeof(u32));
  graph.replay(stream);
  EXPECT_EQ(get(x.reverse()), counting<u32>(count));
}

TEST_P(Graphs, OneMayHoldAnotherOrNothing) {
  const aw::Array<i32> x = put<i32>({1});
  std::optional<aw::Graph> doubling(std::in_place, stream, [&] { aw::axpy(stream, 1, x, x); });
  const aw::Graph twice(stream, [&] {
    doubling->replay(stream);
    doubling->replay(stream);
    doubling.reset();
  });
  twice.replay(stream);
  aw::Graph(stream, [] {}).replay(stream);
  EXPECT_EQ(get(x), std::vector{4});
}

TEST_P(Graphs, EachReplayReportsItsFault) {
  const aw::Array<i32> offsets = put<i32>({0, 2, 1});
  const aw::Array<i32> totals(stream, 2);
  const aw::Graph graph(stream, [&] { aw::segmented_reduce(stream, offsets, offsets, totals); });
  stream.sync();
  for (int round = 0; round < 2; ++round) {
    graph.replay(stream);
    EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"offsets run backwards"}, [&] { stream.sync(); }));
  }
}

TEST_P(Graphs, WaitsAreRefusedAndLeaveTheStreamAsItWas) {
  const aw::Array<i32> x = put<i32>({1});
  const aw::Event event = stream.record();
  for (const std::function<void()>& wait : std::vector<std::function<void()>>{
           [&] { stream.sync(); }, [&] { get(x); }, [&] { stream.record(); }, [&] { stream.wait(event); },
           [&] { const aw::Graph inner(stream, [] {}); }}) {
    EXPECT_TRUE(rejects({"while it records a graph"}, [&] {
      const aw::Graph graph(stream, [&] {
        aw::fill(stream, x, 2);
        wait();
      });
    }));
  }
  EXPECT_EQ(get(x), std::vector{1});
  aw::Stream other(device);
  EXPECT_TRUE(rejects({"another stream"}, [&] { aw::Graph(stream, [] {}).replay(other); }));
}

}  // namespace
