#include <array>

#include "driver/driver.hpp"

namespace anywarp {

std::string_view name_of(Api api) {
  constexpr std::array<std::string_view, 5> names{"cuda", "opencl", "vulkan", "cpu", "sim"};
  return names.at(static_cast<std::size_t>(api));
}

std::string_view name_of(DeviceKind kind) {
  constexpr std::array<std::string_view, 4> names{"discrete GPU", "integrated GPU", "CPU", "software"};
  return names.at(static_cast<std::size_t>(kind));
}

std::string driver::vendor_name(u32 vendor_id) {
  switch (vendor_id) {
    case 0x10DE: return "nvidia";
    case 0x1002: return "amd";
    case 0x8086: return "intel";
    case 0x106B: return "apple";
    case 0x13B5: return "arm";
    case 0x5143: return "qualcomm";
    default: return {};
  }
}

}  // namespace anywarp
