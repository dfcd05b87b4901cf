// Stands between the back ends and the real drivers, in their tables of functions.

#include "driver_failures/failing_driver.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <tuple>

#include "backends/cuda/api.hpp"
#include "backends/opencl/api.hpp"
#include "backends/vulkan/api.hpp"
#include "driver/driver.hpp"

namespace {

namespace backends = anywarp::backends;

struct Plan {
  std::optional<Failure> failure{};
  int good_calls = 0;
  const char* failed_call = "";
};

std::mutex mutex;
Plan plan;

std::optional<Failure> failure_of(const char* call) {
  const std::lock_guard lock(mutex);
  if (!plan.failure) return std::nullopt;
  const int left = plan.good_calls--;
  if (left == 0) plan.failed_call = call;
  return left == 0 || (left < 0 && plan.failure == Failure::lost_device) ? plan.failure : std::nullopt;
}

bool has_any(std::string_view name, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return name.find(part) != name.npos; });
}

bool never_fails(std::string_view name) {
  return has_any(name, {"Release", "Unmap", "Destroy", "Free", "Unload", "Current", "ErrorString"});
}

/// A device that is really lost runs nothing more, and a capture ends even if that fails.
bool takes_effect(std::string_view name, Failure failure) {
  if (name == "cuStreamEndCapture") return true;
  return failure == Failure::lost_device &&
         has_any(name, {"clFinish", "vkQueueWaitIdle", "cuStreamSynchronize"});
}

/// One API's codes.
struct Codes {
  int no_memory;
  int lost_device;
};

/// `Tag` gives each function a hook of its own.
template <class Tag, class Result, class... Parameters>
struct Hook {
  static Result call(Parameters... arguments) {
    const std::optional<Failure> failure = failure_of(name);
    if (!failure) return real(arguments...);
    if (takes_effect(name, *failure)) real(arguments...);
    const int code = failure == Failure::no_memory ? codes.no_memory : codes.lost_device;
    if constexpr (std::is_pointer_v<Result>) {
      *std::get<sizeof...(Parameters) - 1>(std::tie(arguments...)) = code;
      return nullptr;
    } else {
      return static_cast<Result>(code);
    }
  }

  static inline Result (*real)(Parameters...);
  static inline const char* name;
  static inline Codes codes;
};

template <class Tag, class Result, class... Parameters>
auto hooked(Tag /*unique*/, Result (*real)(Parameters...), const char* name, Codes codes) {
  if constexpr (std::is_void_v<Result> || std::is_same_v<Result, VkDeviceAddress>) {
    return real;
  } else {
    using Own = Hook<Tag, Result, Parameters...>;
    std::tie(Own::real, Own::name, Own::codes) = std::tuple(real, name, codes);
    return never_fails(name) ? real : Own::call;
  }
}

void hook_cuda() {
  constexpr Codes codes{backends::cuda::out_of_memory, 719};
  auto& table = const_cast<backends::cuda::DriverApi&>(backends::cuda::api());
#define ANYWARP_HOOK(name, symbol, ...) table.name = hooked([] {}, table.name, #symbol, codes);
  ANYWARP_CUDA_FUNCTIONS(ANYWARP_HOOK)
#undef ANYWARP_HOOK
}

void hook_opencl() {
  constexpr Codes codes{CL_OUT_OF_HOST_MEMORY, CL_OUT_OF_RESOURCES};
  auto& table = const_cast<backends::opencl::Loader&>(backends::opencl::api());
#define ANYWARP_HOOK(name) table.name = hooked([] {}, table.name, #name, codes);
  ANYWARP_OPENCL_FUNCTIONS(ANYWARP_HOOK)
#undef ANYWARP_HOOK
}

PFN_vkGetInstanceProcAddr real_entry = nullptr;

PFN_vkVoidFunction hooking_entry(VkInstance instance, const char* wanted) {
  constexpr Codes codes{VK_ERROR_OUT_OF_HOST_MEMORY, VK_ERROR_DEVICE_LOST};
  const PFN_vkVoidFunction real = real_entry(instance, wanted);
#define ANYWARP_HOOK(name)                       \
  if (std::string_view(wanted) == #name)         \
    return reinterpret_cast<PFN_vkVoidFunction>( \
        hooked([] {}, reinterpret_cast<PFN_##name>(real), #name, codes));
  ANYWARP_VULKAN_FUNCTIONS(ANYWARP_HOOK)
#undef ANYWARP_HOOK
  return real;
}

// Each Vulkan device has a copy of its table, so this comes before any is opened.
[[maybe_unused]] const bool has_vulkan = [] {
  try {
    real_entry = std::exchange(const_cast<PFN_vkGetInstanceProcAddr&>(backends::vulkan::loader_entry()),
                               hooking_entry);
    return true;
  } catch (const anywarp::driver::Absence&) {
    return false;
  }
}();

}  // namespace

FailingDriver::FailingDriver(Failure failure, int good_calls) {
  static std::once_flag once;
  std::call_once(once, [] {
    hook_cuda();
    hook_opencl();
  });
  const std::lock_guard lock(mutex);
  plan = {failure, good_calls};
}

FailingDriver::~FailingDriver() {
  const std::lock_guard lock(mutex);
  plan.failure.reset();
}

std::string FailingDriver::failed_call() {
  const std::lock_guard lock(mutex);
  return plan.failed_call;
}
