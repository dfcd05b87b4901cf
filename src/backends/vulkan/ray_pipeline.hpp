#pragma once

#include "backends/vulkan/queue.hpp"
#include "driver/ray_tracer.hpp"

namespace anywarp::backends::vulkan {

/// The one ray-tracing pipeline, which finds the closest hit or any. It needs no descriptors.
class RayPipeline {
 public:
  RayPipeline(const Context& context, Allocator& allocator);

  /// `scene` is the address of a top-level structure.
  void trace(Queue& queue, u64 scene, const driver::Rays& rays) const;

 private:
  void create_pipeline();
  void create_table(Allocator& allocator);

  const Context& context_;
  VkPhysicalDeviceRayTracingPipelinePropertiesKHR limits_;
  PFN_vkCmdTraceRaysKHR trace_rays_;
  Owned<VkPipelineLayout> layout_;
  Owned<VkPipeline> pipeline_;
  std::unique_ptr<driver::Memory> table_;
  /// For ray generation, misses, hits, and no callables.
  std::array<VkStridedDeviceAddressRegionKHR, 4> regions_{};
};

std::unique_ptr<driver::RayTracer> make_ray_tracer(const Context& context, Allocator& allocator);

/// One of the structures that extend VkPhysicalDeviceProperties2.
template <class Properties>
Properties properties_of(const Context& context, VkStructureType type) {
  auto found = structure<Properties>(type);
  auto head = structure<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  head.pNext = &found;
  context.api.vkGetPhysicalDeviceProperties2(context.physical.handle, &head);
  return found;
}

inline u64 address_of(driver::Location location) { return location.memory->address + location.offset; }

#define ANYWARP_EXTENSION(context, name) reinterpret_cast<PFN_##name>((context).api.function(#name))

}  // namespace anywarp::backends::vulkan
