#pragma once

#include <glslang/build_info.h>

#include "backends/vulkan/api.hpp"

// Cooperative matrices: in Khronos's form where the build's headers and glslang have it, else in NVIDIA's.

#if defined(VK_KHR_cooperative_matrix) && GLSLANG_VERSION_MAJOR >= 13
#define ANYWARP_KHRONOS_MATRICES 1
#else
#define ANYWARP_KHRONOS_MATRICES 0
#endif

namespace anywarp::backends::vulkan {

#if ANYWARP_KHRONOS_MATRICES
using MatrixFeatures = VkPhysicalDeviceCooperativeMatrixFeaturesKHR;
inline constexpr auto matrix_features_type =
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR;
inline constexpr const char* matrix_extension = VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME;
#else
using MatrixFeatures = VkPhysicalDeviceCooperativeMatrixFeaturesNV;
inline constexpr auto matrix_features_type = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV;
inline constexpr const char* matrix_extension = VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME;
#endif

/// Whether a device with that extension multiplies 16 x 16 halves into floats, within a subgroup.
bool multiplies_half_fragments(const Instance& instance, VkPhysicalDevice device);

}  // namespace anywarp::backends::vulkan
