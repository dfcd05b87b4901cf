#include <sys/wait.h>
#include <unistd.h>

#include <anywarp/inspect.hpp>
#include <thread>

#include "support/on_device.hpp"

namespace {

TEST(Devices, EachApiIsListedOrExplained) {
  const aw::DeviceList list = aw::list_devices();
  for (const aw::Api api : {aw::Api::cuda, aw::Api::opencl, aw::Api::vulkan, aw::Api::cpu, aw::Api::sim}) {
    const bool listed = std::ranges::count(list.devices, api, &aw::DeviceInfo::api) != 0;
    EXPECT_EQ(std::ranges::count(list.absent, api, &aw::AbsentApi::api), listed ? 0 : 1);
  }
}

TEST(Devices, OpeningTwiceGivesOneDevice) {
  EXPECT_TRUE(aw::Device::open("cpu") == aw::Device::open("cpu:0"));
  EXPECT_FALSE(aw::Device::open("cpu", {.checked = true}) == aw::Device::open("cpu", {.checked = false}));
}

TEST(Devices, BadIdsAndOptionsAreNamed) {
  for (const char* id : {"", "metal", "cpu:", "cpu:x", "cpu:-1", "cpu:99999999999999999999999"}) {
    EXPECT_TRUE(rejects({"unknown device"}, [&] { aw::Device::open(id); })) << id;
  }
  EXPECT_TRUE(fails(aw::ErrorCode::no_device, {"cpu:1"}, [] { aw::Device::open("cpu:1"); }));
  EXPECT_TRUE(
      rejects({"warp_size", "3"}, [] { aw::Device::open("cpu", {.restrictions = {.warp_size = 3}}); }));
  const auto fill_with = [](const char* knob, int value) {
    aw::Stream stream(aw::Device::open("cpu", {.tuning = {{knob, value}}}));
    aw::fill(stream, aw::Array<i32>(stream, 1), 0);
  };
  EXPECT_TRUE(rejects({"no knob", "transform.colour"}, [&] { fill_with("transform.colour", 1); }));
  EXPECT_TRUE(rejects({"transform.block", "32 to 1024"}, [&] { fill_with("transform.block", 0); }));
}

TEST(Devices, ACheckThatThrowsEndsAnEndlessKernelOnTheCpu) {
  aw::Stream stream{aw::Device::open("cpu")};
  const aw::Array<int> flag = aw::upload(stream, std::vector{0});
  const aw::Kernel wait_for_flag{{.block = 1}, [](aw::Out<int> raised) {
                                   aw::while_loop([&] { return atomic_load(raised[0]) == 0; }, [] {});
                                 }};
  {
    const aw::InterruptCheck check([] { throw std::range_error("enough"); });
    EXPECT_THROW(wait_for_flag(stream, {.blocks = 8}, flag), std::range_error);
  }
  aw::fill(stream, flag, 1);
  wait_for_flag(stream, {.blocks = 8}, flag);
  EXPECT_EQ(aw::download(stream, flag), std::vector{1});
}

TEST(Reports, HostFaultsAreKeptAndMayBeAbsent) {
  using aw::inspect::Report;
  const Report report{{}, {{.kind = "bad-free", .where = {"a.cu", 7}, .count = 1, .message = "twice"}}};
  EXPECT_EQ(Report::from_json(report.json()).text(), "\nFaults on the host:\n    a.cu:7: bad-free: twice\n");
  EXPECT_TRUE(Report::from_json(R"({"format": 1, "launches": []})").host_faults.empty());
}

template <class Work>
bool succeeds_in_a_child(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(work() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

TEST(Devices, ADriverInAForkedChildIsAnErrorAndNotAHang) {
  for (const aw::DeviceInfo& info : aw::list_devices().devices) {
    if (info.api == aw::Api::cpu) continue;
    std::optional<aw::Stream> stream(std::in_place, aw::Device::open(info.id));
    aw::Array<i32> keys = aw::upload(*stream, std::vector{1, 2});
    EXPECT_TRUE(succeeds_in_a_child([&] {
      const bool refused = fails(aw::ErrorCode::no_device, {"forked"}, [&] { aw::sort(*stream, keys); }) &&
                           fails(aw::ErrorCode::no_device, {"forked"}, [&] { aw::Device::open(info.id); });
      keys = {};
      stream.reset();
      return refused && aw::list_devices().devices.size() == 1;
    })) << info.id;
    EXPECT_EQ(aw::download(*stream, keys), (std::vector{1, 2}));
  }
}

TEST(Devices, TheCpuWorksInAForkedChildOnAStreamThatAnotherThreadWasUsing) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer lets no such child start a thread";
#endif
  constexpr i32 count = 1 << 17;
  aw::Stream stream{aw::Device::open("cpu")};
  const aw::Array<i32> keys = aw::upload(stream, counting<i32>(count));
  const aw::Array<float> ones = aw::upload(stream, std::vector<float>(1 << 16, 1));
  const auto compute = [&] {
    const aw::Array<i32> negated(stream, count);
    aw::transform(stream, keys, negated, [](auto key) { return -key; });
    aw::sort(stream, negated);
    const aw::Array<float> product(stream, {256, 256});
    aw::gemm(stream, ones.reshape({256, 256}), ones.reshape({256, 256}), product);
    return aw::download(stream, negated).front() == 1 - count && aw::download(stream, product).back() == 256;
  };
  ASSERT_TRUE(compute());
  const std::jthread other([&](const std::stop_token& done) {
    while (!done.stop_requested()) EXPECT_TRUE(compute());
  });
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(succeeds_in_a_child(compute));
}

}  // namespace
