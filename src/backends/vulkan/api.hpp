#pragma once

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <memory>
#include <string_view>
#include <vector>

#include "base/integer.hpp"

namespace anywarp::backends::vulkan {

// clang-format off
#define ANYWARP_VULKAN_FUNCTIONS(F) \
  F(vkEnumeratePhysicalDevices) F(vkEnumerateDeviceExtensionProperties) F(vkGetPhysicalDeviceProperties) \
  F(vkGetPhysicalDeviceProperties2) F(vkGetPhysicalDeviceFeatures2) F(vkGetPhysicalDeviceMemoryProperties) \
  F(vkGetPhysicalDeviceQueueFamilyProperties) F(vkCreateDevice) F(vkDestroyDevice) F(vkGetDeviceQueue) \
  F(vkQueueSubmit) F(vkCreateBuffer) F(vkDestroyBuffer) F(vkGetBufferMemoryRequirements) F(vkAllocateMemory) \
  F(vkFreeMemory) F(vkBindBufferMemory) F(vkMapMemory) F(vkGetBufferDeviceAddress) F(vkCreateShaderModule) \
  F(vkDestroyShaderModule) F(vkCreatePipelineLayout) F(vkDestroyPipelineLayout) F(vkCreatePipelineCache) \
  F(vkDestroyPipelineCache) F(vkGetPipelineCacheData) F(vkCreateComputePipelines) F(vkDestroyPipeline) \
  F(vkCreateCommandPool) F(vkDestroyCommandPool) F(vkAllocateCommandBuffers) F(vkBeginCommandBuffer) \
  F(vkEndCommandBuffer) F(vkCmdPipelineBarrier) F(vkCmdBindPipeline) F(vkCmdPushConstants) F(vkCmdDispatch) F(vkCmdExecuteCommands) \
  F(vkCmdCopyBuffer) F(vkCmdFillBuffer) F(vkCmdResetQueryPool) F(vkCmdWriteTimestamp) F(vkCreateQueryPool) \
  F(vkDestroyQueryPool) F(vkGetQueryPoolResults) F(vkCreateSemaphore) F(vkDestroySemaphore) \
  F(vkWaitSemaphores) F(vkGetSemaphoreCounterValue) F(vkCmdUpdateBuffer) F(vkQueueWaitIdle)
// clang-format on

/// What finds all other functions. Throws `driver::Absence` without a loader.
const PFN_vkGetInstanceProcAddr& loader_entry();

/// An instance with its functions.
struct Instance {
  /// A new instance, which is never destroyed. Throws `driver::Absence` without a loader and a driver.
  Instance();
  /// The caller's.
  explicit Instance(VkInstance adopted);

  /// One of an extension that a device has.
  PFN_vkVoidFunction function(const char* name) const;

  VkInstance handle = VK_NULL_HANDLE;
#define ANYWARP_DECLARE(name) PFN_##name name = nullptr;
  ANYWARP_VULKAN_FUNCTIONS(ANYWARP_DECLARE)
#undef ANYWARP_DECLARE
};

void check(VkResult result, std::string_view action);

/// A zeroed Vulkan structure.
template <class T>
T structure(VkStructureType type) {
  T value{};
  value.sType = type;
  return value;
}

/// Calls a function that reports a count, and then fills an array.
template <class T, class Function, class... Arguments>
std::vector<T> enumerate(Function function, Arguments... arguments) {
  u32 count = 0;
  function(arguments..., &count, nullptr);
  std::vector<T> items(count);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

/// A handle that may be shared, and is destroyed with its last owner.
template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

}  // namespace anywarp::backends::vulkan
