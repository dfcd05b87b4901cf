#include "backends/vulkan/matrices.hpp"

#include <algorithm>

namespace anywarp::backends::vulkan {
namespace {

#if ANYWARP_KHRONOS_MATRICES
using Product = VkCooperativeMatrixPropertiesKHR;
constexpr auto product_type = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR;
constexpr const char* list_function = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR";

bool gives_floats(const Product& product) { return product.ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR; }
#else
using Product = VkCooperativeMatrixPropertiesNV;
constexpr auto product_type = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV;
constexpr const char* list_function = "vkGetPhysicalDeviceCooperativeMatrixPropertiesNV";

bool gives_floats(const Product& product) { return product.DType == VK_COMPONENT_TYPE_FLOAT32_NV; }
#endif

}  // namespace

bool multiplies_half_fragments(const Instance& instance, VkPhysicalDevice device) {
  const auto list =
      reinterpret_cast<VkResult (*)(VkPhysicalDevice, u32*, Product*)>(instance.function(list_function));
  u32 count = 0;
  check(list(device, &count, nullptr), "list its matrix types");
  std::vector<Product> products(count, structure<Product>(product_type));
  check(list(device, &count, products.data()), "list its matrix types");
  return std::ranges::any_of(products, [](const Product& product) {
    return product.MSize == 16 && product.NSize == 16 && product.KSize == 16 &&
           product.AType == VK_COMPONENT_TYPE_FLOAT16_NV && product.BType == VK_COMPONENT_TYPE_FLOAT16_NV &&
           product.CType == VK_COMPONENT_TYPE_FLOAT32_NV && gives_floats(product) &&
           product.scope == VK_SCOPE_SUBGROUP_NV;
  });
}

}  // namespace anywarp::backends::vulkan
