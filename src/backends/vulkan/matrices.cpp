#include "backends/vulkan/matrices.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "anywarp/lang/fragment.hpp"

namespace anywarp::backends::vulkan {
namespace {

/// VkCooperativeMatrixPropertiesKHR, whose enumerations have the values of NVIDIA's.
struct Product {
  u32 structure_type = 1000506001;
  void* next = nullptr;
  std::array<u32, 3> sizes{};
  /// Of A, B, C and the result.
  std::array<VkComponentTypeNV, 4> types{};
  VkBool32 saturates = VK_FALSE;
  u32 scope = 0;
};

/// The SPIR-V instructions that matter here.
enum class Opcode : u16 {
  extension = 10,
  capability = 17,
  constant_true = 41,
  constant_false = 42,
  constant = 43,
  specialised_operation = 52,
  variable = 59,
  label = 248,
  type_khronos = 4456,
  load_khronos,
  store_khronos,
  multiply_khronos,
  length_khronos,
  type_nvidia = 5358,
  load_nvidia,
  store_nvidia,
  multiply_nvidia,
  length_nvidia,
};

class Translation {
 public:
  explicit Translation(std::span<const u32> spirv) : words(spirv.begin(), spirv.begin() + header_words) {
    for (spirv = spirv.subspan(header_words); !spirv.empty(); spirv = spirv.subspan(spirv[0] >> 16))
      translate(static_cast<Opcode>(spirv[0]), {spirv.begin() + 1, spirv.begin() + (spirv[0] >> 16)});
  }

  std::vector<u32> words;

 private:
  static constexpr std::size_t header_words = 5;
  static constexpr std::size_t id_bound = 3;

  void translate(Opcode opcode, std::vector<u32> operands) {
    constexpr u32 nvidia_capability = 5357;
    constexpr u32 khronos_capability = 6022;
    // NVIDIA's has a stride and a flag for column-major, and Khronos's a layout and a stride.
    const auto with_layout = [&](std::size_t stride) {
      operands[stride + 1] =
          std::exchange(operands[stride], numbers_.at(constants_.at(operands[stride + 1]).value));
    };
    if (in_code_ && opcode != Opcode::variable) run_postponed();
    in_code_ |= opcode == Opcode::label;
    switch (opcode) {
      case Opcode::capability: std::ranges::replace(operands, nvidia_capability, khronos_capability); break;
      case Opcode::extension:
        if (operands == text("SPV_NV_cooperative_matrix")) operands = text("SPV_KHR_cooperative_matrix");
        break;
      case Opcode::constant_true: constants_[operands[1]] = {operands[0], 1}; break;
      case Opcode::constant_false: constants_[operands[1]] = {operands[0], 0}; break;
      case Opcode::constant: constants_[operands[1]] = {operands[0], operands[2]}; break;
      case Opcode::specialised_operation: return postponed_.push_back(std::move(operands));
      case Opcode::type_nvidia: return declare_matrix(std::move(operands));
      case Opcode::load_nvidia: return with_layout(3), append(Opcode::load_khronos, operands);
      case Opcode::store_nvidia: return with_layout(2), append(Opcode::store_khronos, operands);
      case Opcode::multiply_nvidia: return append(Opcode::multiply_khronos, operands);
      case Opcode::length_nvidia: return append(Opcode::length_khronos, operands);
      default: break;
    }
    append(opcode, operands);
  }

  /// glslang makes a matrix's length a specialisation constant, on which NVIDIA's driver crashes in Khronos's
  /// form. So it becomes an instruction at the start of the only function.
  void run_postponed() {
    for (std::vector<u32>& operands : std::exchange(postponed_, {})) {
      const auto opcode = static_cast<Opcode>(operands[2]);
      operands.erase(operands.begin() + 2);
      translate(opcode, std::move(operands));
    }
  }

  void declare_matrix(std::vector<u32> operands) {
    constexpr u32 subgroup = 3;
    const Constant role = constants_.at(operands[2]);
    while (numbers_.size() <= subgroup) {
      numbers_.push_back(words[id_bound]++);
      append(Opcode::constant, {role.type, numbers_.back(), static_cast<u32>(numbers_.size() - 1)});
    }
    operands[2] = numbers_[subgroup];
    operands.push_back(numbers_.at(role.value - static_cast<u32>(detail::FragmentRole::a)));
    append(Opcode::type_khronos, operands);
  }

  void append(Opcode opcode, const std::vector<u32>& operands) {
    words.push_back(static_cast<u32>(operands.size() + 1) << 16 | static_cast<u32>(opcode));
    words.insert(words.end(), operands.begin(), operands.end());
  }

  static std::vector<u32> text(std::string_view letters) {
    std::vector<u32> padded(letters.size() / 4 + 1);
    std::memcpy(padded.data(), letters.data(), letters.size());
    return padded;
  }

  struct Constant {
    u32 type;
    u32 value;
  };
  std::map<u32, Constant> constants_;
  /// The ids of the constants 0 to 3.
  std::vector<u32> numbers_;
  std::vector<std::vector<u32>> postponed_;
  bool in_code_ = false;
};

}  // namespace

bool multiplies_half_fragments(const Instance& instance, VkPhysicalDevice device) {
  const auto list = reinterpret_cast<VkResult (*)(VkPhysicalDevice, u32*, Product*)>(
      instance.function("vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  u32 count = 0;
  check(list(device, &count, nullptr), "list its matrix types");
  std::vector<Product> products(count);
  check(list(device, &count, products.data()), "list its matrix types");
  return std::ranges::any_of(products, [](const Product& product) {
    constexpr std::array wanted{VK_COMPONENT_TYPE_FLOAT16_NV, VK_COMPONENT_TYPE_FLOAT16_NV,
                                VK_COMPONENT_TYPE_FLOAT32_NV, VK_COMPONENT_TYPE_FLOAT32_NV};
    return product.sizes == std::array<u32, 3>{16, 16, 16} && product.types == wanted &&
           product.saturates == VK_FALSE && product.scope == VK_SCOPE_SUBGROUP_NV;
  });
}

std::vector<u32> with_khronos_matrices(std::span<const u32> spirv) { return Translation(spirv).words; }

}  // namespace anywarp::backends::vulkan
