#pragma once

#include "backends/vulkan/physical.hpp"

namespace anywarp::backends::vulkan {

/// A logical device, as its memory, kernels and queues need it.
struct Context {
  Instance api;
  Physical physical;
  Owned<VkDevice> device;
  u32 queue_family = 0;
  bool ray_tracing = false;

  VkDevice handle() const { return device.get(); }

  /// Makes an object with a `vkCreate...` function, to be ended by its `vkDestroy...` function.
  template <class Info, class Handle>
  Owned<Handle> create(std::string_view action,
                       VkResult (*make)(VkDevice, const Info*, const VkAllocationCallbacks*, Handle*),
                       void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*),
                       const Info& info) const {
    Handle made = VK_NULL_HANDLE;
    check(make(handle(), &info, nullptr, &made), action);
    return own(made, destroy);
  }

  template <class Handle>
  Owned<Handle> own(Handle made, void (*destroy)(VkDevice, Handle, const VkAllocationCallbacks*)) const {
    return {made, [owner = device, destroy](Handle object) { destroy(owner.get(), object, nullptr); }};
  }
};

}  // namespace anywarp::backends::vulkan
