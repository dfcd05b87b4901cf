#include <thread>

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Runtime);

TEST_P(Runtime, LargeTransfersBothWays) {
  const auto host = random<u64>(1'200'001);
  EXPECT_TRUE(same(get(put(host)), host));
}

TEST_P(Runtime, TransfersLongerThanTheRingOfPinnedMemory) {
  const auto host = counting<u64>(9'000'001);
  const auto before = put(counting<u64>(1000));  // The long ones start within a chunk.
  const auto on_device = put(host);
  for (int lap = 0; lap < 2; ++lap) EXPECT_TRUE(get(on_device) == host);
  EXPECT_TRUE(same(get(before), counting<u64>(1000)));
}

// The pauses find the threads that help with a copy awake, falling asleep, and asleep.
TEST_P(Runtime, ThreadsTransferTogetherAfterPausesOfAnyLength) {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 3; ++thread) {
    threads.emplace_back([&, thread] {
      aw::Stream own(device);
      for (int pause = 0; pause < 1000; pause += 50) {
        const std::vector<u8> host((4 << 20) + pause, static_cast<u8>(thread + pause));
        std::this_thread::sleep_for(std::chrono::microseconds(pause));
        wrong += aw::download(own, aw::upload(own, host)) == host ? 0 : 1;
      }
    });
  }
  threads.clear();
  EXPECT_EQ(wrong, 0);
}

TEST_P(Runtime, UploadsOwnTheirDataAtOnce) {
  const aw::Array<i32> rows(stream, {300, 5000});
  std::vector<i32> row(5000);
  for (int i = 0; i < 300; ++i) {
    std::ranges::fill(row, i);
    aw::upload(stream, row, rows.at(i));
  }
  EXPECT_TRUE(same(get(rows.slice_axis(1, 4999, 5000)), counting<i32>(300)));
}

TEST_P(Runtime, PinnedCopiesAndEventsAcrossStreams) {
  aw::Stream other(device);
  const aw::HostArray<i32> pinned(device, 100'000);
  std::iota(pinned.begin(), pinned.end(), 0);
  const aw::Array<i32> x(stream, 50'000);
  const aw::Event start = stream.record();
  aw::copy(stream, pinned.slice(0, 50'000), x);
  aw::axpy(stream, 2, x, x);
  other.wait(stream.record());
  aw::copy(other, x.reverse(), pinned.slice(50'000, 100'000));
  const aw::Event end = other.record();
  end.sync();
  EXPECT_TRUE(end.reached());
  EXPECT_GT(end.seconds_since(start), 0);
  for (int i = 0; i < 50'000; ++i) ASSERT_EQ(pinned[99'999 - i], 3 * i);
}

/// It races with the device on purpose.
__attribute__((no_sanitize("thread"))) i32 peek(const volatile i32& word) { return word; }

TEST_P(Runtime, QueuedWorkRunsThoughNothingWaitsForIt) {
  const aw::HostArray<i32> pinned(device, 1);
  const aw::Array<i32> x(stream, 1);
  pinned[0] = 0;
  for (int round = 1; round <= 3; ++round) {
    for (int call = 0; call < 5; ++call) aw::fill(stream, x, round);
    aw::copy(stream, x, pinned);
    for (int naps = 0; peek(pinned[0]) != round && naps < 30'000; ++naps)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    ASSERT_EQ(peek(pinned[0]), round);
  }
}

TEST_P(Runtime, AFaultReachesThoseWhoWaitForALaterEvent) {
  aw::Stream faulty(reopen([](auto& options) { options.checked = true; }));
  aw::Stream follower(faulty.device());
  const aw::Array<i32> x(faulty, 1);
  const aw::Kernel stray{{.block = 1}, [](aw::Out<i32> out) { out[5] = 1; }};
  aw::fill(faulty, x, 1);
  const aw::Event before = faulty.record();
  stray(faulty, {.blocks = 1}, x);
  const aw::Event after = faulty.record();
  follower.wait(after);
  follower.wait(before);
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"index 5"}, [&] { after.sync(); }));
  EXPECT_NO_THROW(before.sync());
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"index 5"}, [&] { follower.sync(); }));
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"index 5"}, [&] { faulty.sync(); }));
  aw::fill(faulty, x, 1);
  EXPECT_NO_THROW(faulty.record().sync());
}

TEST_P(Runtime, AnEventCoversWhatFollowsTheLastKernelThatMayFault) {
  const aw::Kernel talker{{.block = 1},
                          [](aw::In<i32> x) { aw::when(x[0] < 0, [&] { aw::printf("never"); }); }};
  aw::Stream follower(device);
  const aw::Array<i32> x(stream, 1 << 20);
  const aw::Array<i32> y = put(std::vector<i32>(x.size()));
  for (int round = 1; round <= 3; ++round) {
    aw::fill(stream, x, round);
    talker(stream, {.blocks = 1}, x);
    stream.record();
    for (int i = 0; i < 20; ++i) aw::copy(stream, y.slice(1 << 19, 1 << 20), y.slice(0, 1 << 19));
    aw::copy(stream, x, y);
    follower.wait(stream.record());
    EXPECT_EQ(aw::download(follower, y.slice(0, 1))[0], round);
  }
}

TEST_P(Runtime, AWarmCallNeitherAllocatesNorCompiles) {
  if (device.checked()) GTEST_SKIP() << "checked mode holds scratch until its guards are read";
  const auto keys = put(random<u32>(50'000));
  const auto work = [&] {
    aw::sort(stream, keys);
    aw::inclusive_scan(stream, keys, keys);
    aw::reduce(stream, keys, aw::plus);
  };
  work();
  const aw::DeviceStatistics before = device.statistics();
  for (int i = 0; i < 5; ++i) work();
  const aw::DeviceStatistics after = device.statistics();
  EXPECT_EQ(after.driver_allocations, before.driver_allocations);
  EXPECT_EQ(after.kernels_compiled + after.kernels_from_disk,
            before.kernels_compiled + before.kernels_from_disk);
}

TEST_P(Runtime, FreedMemoryIsNotReusedWhileAnotherStreamReadsIt) {
  aw::Stream reader(device);
  std::vector<aw::Scalar<i32>> sums;
  for (int round = 0; round < 30; ++round) {
    const aw::Array<i32> x(stream, 300'000);
    aw::fill(stream, x, round);
    reader.wait(stream.record());
    sums.push_back(aw::reduce(reader, x, aw::plus));
  }
  for (int round = 0; round < 30; ++round) EXPECT_EQ(sums[round].read(reader), round * 300'000);
}

// PoCL before 6 aborts on this unless the launches take turns, given a worker for each stream.
TEST_P(Runtime, AWiderLaunchOvertakesNarrowOnesOfItsKernel) {
  const aw::Kernel churn{{.block = 1}, [](aw::Out<u32> out, aw::Value<u32> rounds) {
                           aw::Var<u32> x = 3;
                           aw::for_range(0U, rounds, [&](auto round) { x = x * x + round; });
                           out[aw::block_id()] = x;
                         }};
  const u32 many = device.info().api == aw::Api::opencl && is_software() ? 50'000'000 : 1000;
  u32 churned = 3;
  for (u32 round = 0; round < many; ++round) churned = churned * churned + round;

  u64 narrow = 1;
  for (const bool share_device : {true, false}) {
    std::vector<aw::Stream> streams;
    std::vector<aw::Array<u32>> outs;
    for (int i = 0; i < 4; ++i) {
      const auto apart = [&](auto& options) { options.tuning["reduce.blocks"] = 8 + i; };
      aw::Stream& own = streams.emplace_back(share_device ? device : reopen(apart));
      churn(own, {.blocks = narrow}, outs.emplace_back(own, narrow + 1), 0);  // It compiles.
      own.sync();
    }
    for (int i = 0; i < 3; ++i) churn(streams[i], {.blocks = narrow}, outs[i], many);
    churn(streams[3], {.blocks = ++narrow}, outs[3], 1);
    for (int i = 0; i < 4; ++i) EXPECT_EQ(aw::download(streams[i], outs[i])[0], i < 3 ? churned : 9);
  }
}

TEST_P(Runtime, ArraysAndEventsOutliveTheirStreamAndDeviceHandle) {
  std::optional<aw::Stream> brief(std::in_place,
                                  reopen([](auto& options) { options.tuning["reduce.blocks"] = 3; }));
  const auto x = aw::upload(*brief, std::vector<i32>{4, 5});
  const aw::Event event = brief->record();
  brief.reset();
  EXPECT_TRUE(event.reached());
  aw::Stream later(x.device());
  EXPECT_TRUE(same(aw::download(later, x), {4, 5}));
}

TEST_P(Runtime, AnAllocationLargerThanTheDeviceLeavesItUsable) {
  const std::size_t bytes = can().memory + 1;
  EXPECT_TRUE(fails(aw::ErrorCode::out_of_memory,
                    {std::to_string(bytes), std::to_string(can().max_allocation)},
                    [&] { return aw::Array<u8>(stream, bytes); }));
  EXPECT_TRUE(same(get(put<i32>({1, 2})), {1, 2}));
}

TEST_P(Runtime, TrimReturnsFreeMemory) {
  aw::fill(stream, aw::Array<i32>(stream, 1 << 20), 1);
  stream.sync();
  EXPECT_GE(device.statistics().bytes_cached, 4U << 20);
  device.trim();
  EXPECT_EQ(device.statistics().bytes_cached, 0U);
}

TEST_P(Runtime, EightThreadsMakeTheirFirstCallTogether) {
  const auto input = random<u32>(20'000);
  std::array<std::vector<u32>, 8> results;
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& result : results) {
      threads.emplace_back([&] {
        aw::Stream own(reopen([](auto& options) { options.tuning["reduce.blocks"] = 8; }));
        for (int round = 0; round < 4; ++round) {
          const auto keys = aw::upload(own, input);
          aw::sort(own, keys);
          result = aw::download(own, keys);
        }
      });
    }
  }
  auto expected = input;
  std::ranges::sort(expected);
  for (const auto& result : results) EXPECT_TRUE(same(result, expected));
}

class Checked : public OnDevice {
 protected:
  Checked() {
    stream = aw::Stream(reopen([](auto& options) { options.checked = true; }));
  }

  testing::AssertionResult faults(const std::vector<std::string>& parts) {
    return fails(aw::ErrorCode::kernel_fault, parts, [&] { stream.sync(); });
  }
};
INSTANTIATE_TEST_SUITE_P(, Checked, testing::ValuesIn(targets()));

TEST_P(Checked, ReportsFailedChecksAndBadAccessesWithTheirLines) {
  const auto line = [](int after) { return "runtime_test.cpp:" + std::to_string(__LINE__ + after); };
  const aw::Kernel faulty{{.block = 8}, [](aw::Out<i32> x, aw::Value<i32> which) {
                            const aw::Value<i32> t = aw::thread_id();
                            aw::check(which != 0 || t != 6, "six {is} bad");
                            aw::when(which == 1, [&] { x[t + 1] = 5; });
                            aw::when(which == 2, [&] { x[t] = aw::Shared<i32>{8}[t - 1]; });
                            aw::when(which == 3 && t == 0, [&] { x[0] = x.load_vector<4>(1)[0]; });
                          }};
  const Guarded<i32> x(stream, 8);
  const std::vector<std::vector<std::string>> messages{
      {line(3), "six {is} bad", "thread 6"},
      {line(4), "write at index 8 of an array of 8", "thread 7"},
      {line(5), "read at index -1", "thread 0"},
      {line(6), "not aligned to 16"}};
  for (int which = 0; which < 4; ++which) {
    faulty(stream, {.blocks = 1}, x.view, which);
    EXPECT_TRUE(faults(messages[which]));
  }
  faulty(stream, {.blocks = 1}, x.view, 4);
  EXPECT_EQ(x.read().size(), 8U);
}

TEST_P(Checked, NewMemoryIsPoisoned) {
  aw::upload(stream, std::vector<float>(100));
  stream.sync();
  EXPECT_TRUE(std::ranges::all_of(get(aw::Array<float>(stream, 100)), [](float x) { return std::isnan(x); }));
}

aw::NativeKernel native_fill(aw::Api api) {
  if (api == aw::Api::cuda) {
    return {api,
            R"(extern "C" __global__ void fill(int value, int* out) { out[threadIdx.x] = value; })",
            {.block = 8, .entry = "fill"}};
  }
  if (api == aw::Api::opencl) {
    return {api,
            "kernel void fill(int value, global int* out) { out[get_local_id(0)] = value; }",
            {.block = 8, .entry = "fill"}};
  }
  return {api,
          R"(#version 450
                  #extension GL_EXT_buffer_reference : require
                  layout(local_size_x = 8) in;
                  layout(buffer_reference, buffer_reference_align = 4) buffer Ints { int at[]; };
                  layout(push_constant) uniform Arguments { int value; Ints ints; };
                  void main() { ints.at[gl_LocalInvocationID.x] = value; })",
          {.block = 8}};
}

bool lacks_glslang(const aw::Device& device) {
  return device.info().api == aw::Api::vulkan && device.info().driver.find("glslang") == std::string::npos;
}

TEST_P(Checked, NativeSourceRunsAndGuardsCatchItsOverrun) {
  const aw::Api api = device.info().api == aw::Api::sim ? aw::Api::cuda : device.info().api;
  const aw::Array<i32> fits(stream, 8);
  const aw::NativeKernel foreign = native_fill(api == aw::Api::cuda ? aw::Api::opencl : aw::Api::cuda);
  EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"source cannot run on"},
                    [&] { foreign(stream, {.blocks = 1}, 1, fits); }));
  if (api == aw::Api::cpu) return;
  if (lacks_glslang(device)) {
    EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"GLSL needs glslang"},
                      [&] { native_fill(api)(stream, {.blocks = 1}, 42, fits); }));
    return;
  }
  native_fill(api)(stream, {.blocks = 1}, 42, fits);
  EXPECT_TRUE(same(get(fits), std::vector<i32>(8, 42)));
  native_fill(api)(stream, {.blocks = 1}, 42, aw::Array<i32>(stream, 7));
  EXPECT_TRUE(faults({"byte 28 of an array of 28"}));
  EXPECT_TRUE(fails(aw::ErrorCode::invalid_kernel, {"rejected"},
                    [&] { aw::NativeKernel(api, "not a program", {.block = 8})(stream, {.blocks = 1}); }));
}

TEST_P(Checked, AnOverrunIsNotForgottenBehindManyArraysAndALaterFault) {
  const aw::Api api = device.info().api == aw::Api::sim ? aw::Api::cuda : device.info().api;
  if (api == aw::Api::cpu || lacks_glslang(device)) GTEST_SKIP() << "it runs no native source";
  const aw::Kernel stray{{.block = 1}, [](aw::Out<i32> out) { out[5] = 1; }};
  native_fill(api)(stream, {.blocks = 1}, 42, aw::Array<i32>(stream, 7));
  for (int i = 0; i < 100; ++i) aw::fill(stream, aw::Array<i32>(stream, 1), i);
  stray(stream, {.blocks = 1}, aw::Array<i32>(stream, 1));
  EXPECT_TRUE(faults({"byte 28 of an array of 28"}));
  EXPECT_NO_THROW(stream.sync());
}

}  // namespace
