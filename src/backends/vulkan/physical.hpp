#pragma once

#include <optional>
#include <string>

#include "anywarp/device.hpp"
#include "backends/vulkan/api.hpp"
#include "codegen/spirv/spirv.hpp"

namespace anywarp::backends::vulkan {

/// The features that the back end can use.
struct Features {
  bool required = false;  ///< 64-bit integers, buffer addresses and timeline semaphores.
  bool float64 = false;
  bool atomics64 = false;
  bool narrow_integers = false;
  bool atomic_add_float32 = false;
  bool atomic_add_float64 = false;
  bool pinned_subgroups = false;
  bool reconverging_subgroups = false;
  bool float16 = false;
  bool int8 = false;
  /// For shared memory, and for its 8- and 16-bit elements.
  bool explicit_layout = false;
  bool explicit_layout8 = false;
  bool explicit_layout16 = false;
  bool matrices = false;  ///< With the memory model that their shaders need.
  bool bfloat16_matrices = false;
  bool float8_matrices = false;
  bool ray_tracing = false;

  /// What a chain of feature structures switches on.
  static Features read(const void* chain, const VkPhysicalDeviceFeatures* core);

  /// Whether a shader may declare cooperative matrices of this type.
  bool allows_matrices_of(DType operand) const;
};

/// What a physical device is and offers.
struct Physical {
  Physical(const Instance& instance, VkPhysicalDevice physical);

  bool has_extension(std::string_view name) const;
  bool usable() const { return compute_family && offered.required; }
  DeviceInfo describe(const Features& enabled) const;
  codegen::spirv::Features spirv_features(const Features& enabled) const;
  /// A device with the offered features, and `queues` queues of the compute family.
  VkDevice create_device(const Instance& instance, u32 queues, bool ray_tracing) const;

  VkPhysicalDevice handle;
  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceVulkan11Properties properties11{};
  VkPhysicalDeviceVulkan12Properties properties12{};
  VkPhysicalDeviceSubgroupSizeControlPropertiesEXT subgroup_sizes{};
  VkPhysicalDeviceShaderSMBuiltinsPropertiesNV multiprocessors{};
  VkPhysicalDeviceMemoryProperties memory{};
  std::vector<VkQueueFamilyProperties> families;
  std::vector<VkExtensionProperties> extensions;
  std::optional<u32> compute_family;
  Features offered;
  std::vector<CooperativeShape> cooperative_shapes;

 private:
  unsigned warp_size(const Features& enabled) const;
};

}  // namespace anywarp::backends::vulkan
