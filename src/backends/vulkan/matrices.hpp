#pragma once

#include <vector>

#include "anywarp/capabilities.hpp"
#include "backends/vulkan/api.hpp"

// The extensions for cooperative matrices, which the headers of Debian 12 do not know yet.

namespace anywarp::backends::vulkan {

// NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange)
inline constexpr const char* matrix_extension = "VK_KHR_cooperative_matrix";
inline constexpr auto matrix_features_type = static_cast<VkStructureType>(1000506000);
struct MatrixFeatures {
  VkStructureType sType;
  void* pNext;
  VkBool32 matrices;
  VkBool32 robust_access;
};

inline constexpr const char* bfloat16_extension = "VK_KHR_shader_bfloat16";
inline constexpr auto bfloat16_features_type = static_cast<VkStructureType>(1000141000);
struct Bfloat16Features {
  VkStructureType sType;
  void* pNext;
  VkBool32 type;
  VkBool32 dot_product;
  VkBool32 matrices;
};

inline constexpr const char* float8_extension = "VK_EXT_shader_float8";
inline constexpr auto float8_features_type = static_cast<VkStructureType>(1000567000);
struct Float8Features {
  VkStructureType sType;
  void* pNext;
  VkBool32 type;
  VkBool32 matrices;
};
// NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)

/// The products that a device with `matrix_extension` does within a subgroup, of two matrices of one type
/// that the library knows, and without saturating.
std::vector<CooperativeShape> list_cooperative_shapes(const Instance& instance, VkPhysicalDevice device);

}  // namespace anywarp::backends::vulkan
