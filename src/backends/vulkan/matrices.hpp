#pragma once

#include <span>

#include "backends/vulkan/api.hpp"

// Khronos's cooperative matrices, which the headers and the glslang of Debian 12 do not know yet.

namespace anywarp::backends::vulkan {

inline constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";
// NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange)
inline constexpr auto matrix_features_type = static_cast<VkStructureType>(1000506000);
/// It has the members of Khronos's.
using MatrixFeatures = VkPhysicalDeviceCooperativeMatrixFeaturesNV;

/// Whether a device with that extension multiplies 16 x 16 halves into floats, within a subgroup.
bool multiplies_half_fragments(const Instance& instance, VkPhysicalDevice device);

/// Turns NVIDIA's matrices, which every glslang compiles, into Khronos's. Those say whether they are A, B or
/// a sum, which spares a driver from transposing B before each product. So a type has its `FragmentRole` in
/// place of its scope, which becomes the subgroup.
std::vector<u32> with_khronos_matrices(std::span<const u32> spirv);

}  // namespace anywarp::backends::vulkan
