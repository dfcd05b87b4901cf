#include "backends/vulkan/api.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/system.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::vulkan {
namespace {

template <class Function>
Function find(VkInstance instance, const char* name) {
  const auto function = reinterpret_cast<Function>(loader_entry()(instance, name));
  if (function == nullptr)
    fail(ErrorCode::no_device, "the Vulkan instance is older than 1.2: it lacks {}", name);
  return function;
}

VkInstance create_instance() {
  auto application = structure<VkApplicationInfo>(VK_STRUCTURE_TYPE_APPLICATION_INFO);
  application.pEngineName = "anywarp";
  application.apiVersion = VK_API_VERSION_1_2;
  auto info = structure<VkInstanceCreateInfo>(VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO);
  info.pApplicationInfo = &application;

  const char* portability = VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME;  // For MoltenVK.
  const auto extensions = enumerate<VkExtensionProperties>(
      find<PFN_vkEnumerateInstanceExtensionProperties>(nullptr, "vkEnumerateInstanceExtensionProperties"),
      nullptr);
  if (std::ranges::any_of(extensions,
                          [&](const auto& e) { return std::string_view(e.extensionName) == portability; })) {
    info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR;
    info.enabledExtensionCount = 1;
    info.ppEnabledExtensionNames = &portability;
  }

  VkInstance instance = VK_NULL_HANDLE;
  const VkResult result = find<PFN_vkCreateInstance>(nullptr, "vkCreateInstance")(&info, nullptr, &instance);
  if (result != VK_SUCCESS) {
    throw driver::Absence{fmt::format("no Vulkan driver answered (error {})", static_cast<int>(result)),
                          "install your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the processor; "
                          "VK_DRIVER_FILES can name its manifest"};
  }
  return instance;
}

}  // namespace

const PFN_vkGetInstanceProcAddr& loader_entry() {
  static PFN_vkGetInstanceProcAddr entry = [] {
    const auto library = SharedLibrary::open("libvulkan.so.1");
    if (!library) {
      throw driver::Absence{"the Vulkan loader (libvulkan.so.1) was not found",
                            "install libvulkan1 and your GPU's Vulkan driver"};
    }
    PFN_vkGetInstanceProcAddr function = nullptr;
    library->load(function, "vkGetInstanceProcAddr");
    return function;
  }();
  return entry;
}

Instance::Instance() : Instance(create_instance()) {}

Instance::Instance(VkInstance adopted) : handle(adopted) {
#define ANYWARP_LOAD(name) name = find<PFN_##name>(handle, #name);
  ANYWARP_VULKAN_FUNCTIONS(ANYWARP_LOAD)
#undef ANYWARP_LOAD
}

PFN_vkVoidFunction Instance::function(const char* name) const {
  return find<PFN_vkVoidFunction>(handle, name);
}

void check(VkResult result, std::string_view action) {
  if (result == VK_SUCCESS) return;
  if (result == VK_ERROR_DEVICE_LOST)
    fail(ErrorCode::driver, "Vulkan could not {}: the device was lost", action);
  const bool memory = result == VK_ERROR_OUT_OF_HOST_MEMORY || result == VK_ERROR_OUT_OF_DEVICE_MEMORY;
  fail(memory ? ErrorCode::out_of_memory : ErrorCode::driver, "Vulkan could not {}: error {}", action,
       static_cast<int>(result));
}

}  // namespace anywarp::backends::vulkan
