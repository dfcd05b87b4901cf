#include "backends/vulkan/matrices.hpp"

#include <algorithm>
#include <array>
#include <optional>

namespace anywarp::backends::vulkan {
namespace {

/// VkCooperativeMatrixPropertiesKHR.
struct Product {
  u32 structure_type = 1000506001;
  void* next = nullptr;
  u32 m = 0, n = 0, k = 0;
  /// Each is a VkComponentTypeKHR.
  u32 a = 0, b = 0, c = 0, result = 0;
  VkBool32 saturates = VK_FALSE;
  u32 scope = 0;
};

std::optional<DType> type_of_component(u32 component) {
  switch (component) {
    case 0: return DType::f16;
    case 1: return DType::f32;
    case 3: return DType::i8;
    case 5: return DType::i32;
    case 1000141000: return DType::bf16;
    case 1000491002: return DType::f8_e4m3;
    case 1000491003: return DType::f8_e5m2;
    default: return std::nullopt;
  }
}

}  // namespace

std::vector<CooperativeShape> list_cooperative_shapes(const Instance& instance, VkPhysicalDevice device) {
  constexpr u32 subgroup_scope = 3;
  const auto list = reinterpret_cast<VkResult (*)(VkPhysicalDevice, u32*, Product*)>(
      instance.function("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  std::vector<CooperativeShape> shapes;
  for (const Product& product : enumerate<Product>(list, device)) {
    const std::optional<DType> operand = type_of_component(product.a);
    const std::optional<DType> accumulator = type_of_component(product.c);
    if (!operand || !accumulator || product.b != product.a || product.result != product.c ||
        product.saturates != VK_FALSE || product.scope != subgroup_scope ||
        std::max({product.m, product.n, product.k}) > 255) {
      continue;
    }
    shapes.push_back({static_cast<u8>(product.m), static_cast<u8>(product.n), static_cast<u8>(product.k),
                      *operand, *accumulator});
  }
  return shapes;
}

}  // namespace anywarp::backends::vulkan
