#include <sys/wait.h>
#include <unistd.h>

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

TEST(Devices, ACallInAForkedChildIsAnErrorAndNotAHang) {
  std::optional<aw::Stream> stream(std::in_place, aw::Device::open("auto"));
  aw::Array<i32> keys = aw::upload(*stream, counting<i32>(1 << 20));
  aw::sort(*stream, keys);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    const bool refused = fails(aw::ErrorCode::no_device, {"forked"}, [&] { aw::sort(*stream, keys); }) &&
                         fails(aw::ErrorCode::no_device, {"forked"}, [] { aw::Device::open("cpu"); });
    keys = {};
    stream.reset();
    _exit(refused ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(aw::reduce(*stream, keys, aw::maximum).read(*stream), (1 << 20) - 1);
}

}  // namespace
