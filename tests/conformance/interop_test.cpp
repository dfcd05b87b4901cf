// A second anywarp device adopts the first one's native objects, which to it are a caller's own.

#define CL_TARGET_OPENCL_VERSION 120
#include <anywarp/interop/cpu.hpp>
#include <anywarp/interop/cuda.hpp>
#include <anywarp/interop/opencl.hpp>
#include <anywarp/interop/vulkan.hpp>

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Interop);

template <class T>
struct Adopted {
  aw::Stream stream;
  aw::View<T> view;
};

template <class T>
Adopted<T> adopt_vulkan(const aw::Stream& owner, const aw::View<T>& view) {
  VkPhysicalDeviceVulkan12Features features12{};
  features12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;
  features12.bufferDeviceAddress = features12.timelineSemaphore = VK_TRUE;
  VkPhysicalDeviceFeatures features{};
  VkDeviceCreateInfo created{};
  created.pNext = &features12;
  created.pEnabledFeatures = &features;
  const aw::vulkan::DeviceHandles handles = aw::vulkan::native(owner.device());
  EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"shaderInt64"},
                    [&] { aw::vulkan::adopt_device(handles, created); }));
  features.shaderInt64 = VK_TRUE;
  const aw::Device device = aw::vulkan::adopt_device(handles, created);
  auto [buffer, offset] = aw::vulkan::native(view);
  return {aw::vulkan::adopt_stream(device, aw::vulkan::native(owner)),
          aw::vulkan::borrow<T>(device, buffer, view.shape(), offset)};
}

template <class T>
Adopted<T> adopt(const aw::Stream& owner, const aw::View<T>& view) {
  switch (owner.device().info().api) {
    case aw::Api::cuda: {
      const aw::Device device = aw::cuda::adopt_device(aw::cuda::native(owner.device()));
      return {aw::cuda::adopt_stream(device, aw::cuda::native(owner)),
              aw::cuda::borrow(device, aw::cuda::native(view), view.shape())};
    }
    case aw::Api::opencl: {
      const aw::Device device = aw::opencl::adopt_device(aw::opencl::native(owner.device()));
      auto [buffer, offset] = aw::opencl::native(view);
      EXPECT_TRUE(rejects({"the buffer has"},
                          [&, whole = buffer] { aw::opencl::borrow<T>(device, whole, 1 << 30); }));
      return {aw::opencl::adopt_stream(device, aw::opencl::native(owner)),
              aw::opencl::borrow<T>(device, buffer, view.shape(), offset)};
    }
    case aw::Api::vulkan: return adopt_vulkan(owner, view);
    default:
      return {aw::Stream(owner.device()),
              aw::cpu::borrow(owner.device(), aw::cpu::native(view), view.shape())};
  }
}

TEST_P(Interop, WorksOnTheCallersMemoryInTheCallersQueue) {
  if (device.info().api == aw::Api::sim) GTEST_SKIP() << "it has no native handles";
  const auto x = put<i32>({9, 1, 2, 3, 9});
  auto guest = adopt(stream, x.slice(1, 4));
  aw::inclusive_scan(guest.stream, guest.view, guest.view);
  EXPECT_TRUE(same(get(x), {9, 1, 3, 6, 9}));  // With no wait between: it is one queue.
}

TEST_P(Interop, BorrowedMemoryNeedsOnlyItsScalarsAlignment) {
  if (device.info().api == aw::Api::sim) GTEST_SKIP() << "it has no native handles";
  const auto x = put<float>({9, 1, 2, 3, 4, 9});
  auto guest = adopt(stream, x.slice(1, 5));
  const aw::Array<aw::Complex<float>> spectrum(guest.stream, 3);
  aw::rfft(guest.stream, guest.view, spectrum);
  aw::fill(guest.stream, guest.view, 0);
  aw::irfft(guest.stream, spectrum, guest.view);
  const auto pairs = guest.view.reshape({2, 2}).rows_as<aw::Complex<float>>();
  aw::fft(guest.stream, pairs, pairs);
  EXPECT_TRUE(same(get(x), {9, 4, 6, -2, -2, 9}));
}

TEST_P(Interop, AGraphRefusesToHandOutItsQueue) {
  if (device.info().api == aw::Api::sim || device.info().api == aw::Api::cpu) GTEST_SKIP() << "it has none";
  const auto x = put<i32>({1});
  EXPECT_TRUE(
      rejects({"records a graph"}, [&] { const aw::Graph graph(stream, [&] { adopt(stream, x); }); }));
}

TEST_P(Interop, RefusesHandlesOfAnotherApi) {
  const bool is_cuda = device.info().api == aw::Api::cuda;
  EXPECT_TRUE(rejects({"expected a", device.info().id}, [&] {
    return is_cuda ? static_cast<void*>(aw::opencl::native(stream))
                   : static_cast<void*>(aw::cuda::native(stream));
  }));
}

}  // namespace
