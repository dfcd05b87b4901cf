#include <thread>

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Profiling);

using Kind = aw::ProfiledCommand::Kind;

std::vector<std::string> names_in(const aw::Profile& profile) {
  std::vector<std::string> names;
  for (const aw::ProfiledOp& op : profile.ops) names.push_back(op.name);
  return names;
}

TEST_P(Profiling, ItRecordsTheCallsOfItsLifeAlone) {
  const aw::Array<float> x = put(random<float>(1000));
  std::optional<aw::Profiler> outer(std::in_place);
  aw::axpy(stream, 2, x, x);
  const aw::Profiler inner;
  aw::inclusive_scan(stream, x, x);
  EXPECT_EQ(names_in(outer->report()), (std::vector<std::string>{"axpy", "inclusive_scan"}));
  outer.reset();
  get(x);
  EXPECT_EQ(names_in(inner.report()), (std::vector<std::string>{"inclusive_scan", "download"}));
}

TEST_P(Profiling, OpsKnowTheirWork) {
  const aw::View<float> a = put(random<float>(40 * 24)).reshape({40, 24});
  const aw::View<float> c = aw::Array<float>(stream, {40, 40});
  const aw::Array<u32> keys = put(random<u32>(1000));
  const aw::HostArray<u32> pinned(device, 1000);
  const aw::Kernel stated{{.block = 32, .name = "mine"}, [](aw::Out<u32> out) { out[aw::thread_id()] = 1; }};
  const aw::Profiler profiler;
  aw::gemm(stream, a, a.transpose(), c);
  aw::transform(stream, c, a.at(0).at(0), c, [](auto x, auto y) { return fma(x, y, 1) * x; });
  aw::dot(stream, c, c);
  aw::sort(stream, keys);
  stated(stream, {.blocks = 1, .work = {.bytes = 5, .flops = 6}}, keys);
  aw::copy(stream, keys, pinned);
  put(random<u8>(77));

  using Row = std::tuple<std::string, u64, u64, u64>;
  std::vector<Row> found;
  const aw::Profile profile = profiler.report();
  for (const aw::ProfiledOp& op : profile.ops)
    found.emplace_back(op.name, op.work.bytes, op.work.flops,
                       op.commands.back().uploaded_bytes + op.commands.back().downloaded_bytes);
  EXPECT_EQ(found, (std::vector<Row>{{"gemm", 4 * (2 * 960 + 1600), 2 * 1600 * 24, 0},
                                     {"transform", 4 * (2 * 1600 + 1), 3 * 1600, 0},
                                     {"dot", 4 * (2 * 1600 + 1), 2 * 1600, 0},
                                     {"sort", 8000, 0, 0},
                                     {"mine", 5, 6, 0},
                                     {"copy", 0, 0, 4000},
                                     {"upload", 0, 0, 77}}));
  EXPECT_EQ(profile.ops.at(4).commands[0].name, "mine");
  EXPECT_TRUE(profile.ops.at(5).commands[0].kind == Kind::download && profile.ops[5].commands[0].pinned);
}

TEST_P(Profiling, CommandsFollowEachOtherAndFitBetweenEvents) {
  const aw::Array<u32> x = put(random<u32>(20'000));
  aw::reduce(stream, x, aw::plus);
  const aw::Profiler profiler;
  const aw::Event start = stream.record();
  for (int i = 0; i < 100; ++i) aw::reduce(stream, x, aw::plus);
  const double between = stream.record().seconds_since(start);

  const aw::Profile profile = profiler.report();
  ASSERT_EQ(profile.ops.size(), 100U);
  constexpr double rounding = 1e-6;
  double end = -1;
  double busy = 0;
  for (const aw::ProfiledOp& op : profile.ops) {
    for (const aw::ProfiledCommand& command : op.commands) {
      EXPECT_GE(command.start, end - rounding);
      EXPECT_GE(command.seconds, 0);
      end = command.start + command.seconds;
    }
    busy += op.seconds();
  }
  EXPECT_GT(busy, 0);
  EXPECT_LE(busy, between * 1.001 + rounding);
}

TEST_P(Profiling, AReplayIsOneOpWithTheWorkOfAll) {
  const aw::Array<float> x = put(random<float>(1000));
  const aw::Profiler profiler;
  const aw::Graph graph(stream, [&] {
    aw::upload(stream, std::vector<float>(1000), x);
    aw::axpy(stream, 2, x, x);
    aw::inclusive_scan(stream, x, x);
  });
  graph.replay(stream);
  const aw::Profile profile = profiler.report();
  ASSERT_EQ(names_in(profile), std::vector<std::string>{"graph"});
  ASSERT_EQ(profile.ops[0].commands.size(), 1U);
  EXPECT_GE(profile.ops[0].commands[0].parts, 3U);
  EXPECT_EQ(profile.ops[0].commands[0].uploaded_bytes, 4000U);
  EXPECT_EQ(std::pair(profile.ops[0].work.bytes, profile.ops[0].work.flops),
            (std::pair<u64, u64>(20'000, 3000)));
}

TEST_P(Profiling, AFewReadsOfAMappedArrayAreNotAllOfIt) {
  const aw::MappedArray<u32> large(device, 100'000);
  std::ranges::fill(large.host(), 1);
  const aw::Array<u32> places = put<u32>({5, 70'000});
  const aw::Profiler profiler;
  aw::gather(stream, large, places, aw::Array<u32>(stream, 2));
  const aw::ProfiledCommand command = profiler.report().ops.at(0).commands.at(0);
  EXPECT_TRUE(command.uploaded_bytes > 0 && command.uploaded_bytes < 100 && command.downloaded_bytes == 0);
}

TEST_P(Profiling, ThreadsAndStreamsThatHaveEndedAreIncluded) {
  const aw::Profiler profiler;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&] {
      aw::Stream own(device);
      const aw::Array<i32> x(own, 100);
      for (int round = 0; round < 20; ++round) aw::fill(own, x, round);
    });
  }
  profiler.report();
  threads.clear();
  std::map<u64, int> by_stream;
  for (const aw::ProfiledOp& op : profiler.report().ops) ++by_stream[op.stream];
  EXPECT_EQ(by_stream.size(), 3U);
  for (const auto& [number, calls] : by_stream) EXPECT_EQ(calls, 20) << number;
}

}  // namespace
