#pragma once

#include <vulkan/vulkan_core.h>

#include "anywarp/detail/interop.hpp"

// Sharing objects with Vulkan code. What is adopted or borrowed stays the caller's, and must outlive
// everything made from it.
//
// Once anything here has been used on a device, each call submits its work before it returns, behind a
// barrier against all earlier work on the queue. The caller's later commands need a barrier of their own
// against compute and transfer writes. Do not submit to a queue while another thread calls the library on a
// stream of that device.

namespace anywarp::vulkan {

struct DeviceHandles {
  VkInstance instance;
  VkPhysicalDevice physical_device;
  VkDevice device;
  /// The compute-capable family of every queue that is used.
  std::uint32_t queue_family;
};

/// Where a view's first element lies.
struct BufferRange {
  VkBuffer buffer;
  std::size_t byte_offset;
};

/// `created_with` tells which features are on; it is read during the call only. The instance needs
/// version 1.2, and the device shaderInt64, with bufferDeviceAddress and timelineSemaphore in a
/// VkPhysicalDeviceVulkan12Features. Streams on it come from `adopt_stream`.
inline Device adopt_device(const DeviceHandles& handles, const VkDeviceCreateInfo& created_with,
                           const DeviceOptions& options = {}) {
  return detail::adopt_device(
      Api::vulkan,
      {handles.instance, handles.physical_device, handles.device, handles.queue_family, &created_with},
      options);
}

inline Stream adopt_stream(const Device& device, VkQueue queue) {
  return detail::adopt_stream(Api::vulkan, device, queue);
}

/// The buffer needs the usages SHADER_DEVICE_ADDRESS, TRANSFER_SRC and TRANSFER_DST.
template <class T>
View<T> borrow(const Device& device, VkBuffer buffer, const Shape& shape, std::size_t byte_offset = 0) {
  return detail::borrow_as<T>(Api::vulkan, device, {std::bit_cast<std::uint64_t>(buffer), byte_offset},
                              shape);
}

inline DeviceHandles native(const Device& device) {
  const detail::NativeDevice handles = detail::native_device(Api::vulkan, device);
  return {static_cast<VkInstance>(handles.instance), static_cast<VkPhysicalDevice>(handles.physical),
          static_cast<VkDevice>(handles.context), handles.queue_family};
}

inline VkQueue native(const Stream& stream) {
  return static_cast<VkQueue>(detail::native_queue(Api::vulkan, stream));
}

template <class T>
BufferRange native(const View<T>& view) {
  const detail::NativeMemory memory = detail::native_memory(Api::vulkan, view.raw());
  return {std::bit_cast<VkBuffer>(memory.handle), memory.offset};
}

}  // namespace anywarp::vulkan
