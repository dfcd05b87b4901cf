#pragma once

#include <cstdint>

namespace anywarp::detail {

/// An API's own objects behind a device. Those that it does not have are null.
struct NativeDevice {
  void* instance = nullptr;
  void* physical = nullptr;  ///< cl_device_id or VkPhysicalDevice.
  void* context = nullptr;   ///< CUcontext, cl_context or VkDevice.
  /// Vulkan alone: the compute queue family, and the VkDeviceCreateInfo of an adopted device.
  std::uint32_t queue_family = 0;
  const void* create_info = nullptr;
};

/// A CUdeviceptr, cl_mem, VkBuffer or host address, and a byte offset from it.
struct NativeMemory {
  std::uint64_t handle = 0;
  std::size_t offset = 0;
};

}  // namespace anywarp::detail
