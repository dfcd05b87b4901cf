#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "anywarp/capabilities.hpp"

namespace anywarp {
namespace runtime {
class DeviceState;
}

enum class Api : std::uint8_t { cuda, opencl, vulkan, cpu, sim };

/// From the most preferred to the least. `software` is a GPU API that runs on the processor.
enum class DeviceKind : std::uint8_t { discrete_gpu, integrated_gpu, cpu, software };

std::string_view name_of(Api api);
std::string_view name_of(DeviceKind kind);

struct DeviceInfo {
  std::string id{};  ///< What `Device::open` takes, such as "vulkan:1".
  Api api = Api::cpu;
  DeviceKind kind = DeviceKind::cpu;
  std::string name{};
  std::string vendor{};        ///< "nvidia", "amd", "intel", "apple", "arm", "qualcomm", or empty.
  std::string architecture{};  ///< Such as "sm_90", or empty where the API does not say.
  std::string driver{};
  Capabilities capabilities{};
  /// CUDA's own number for the card. The id's is lower if it passes over cards that are too old.
  int cuda_ordinal = -1;
};

/// An API that offers no usable device here.
struct AbsentApi {
  Api api = Api::cpu;
  std::string reason{};
  std::string remedy{};
};

struct DeviceList {
  std::vector<DeviceInfo> devices;
  std::vector<AbsentApi> absent;
};

/// Asks every API. A missing driver is an answer, not an error.
DeviceList list_devices();

/// Makes a device act as a weaker one, to test code for hardware that is not at hand.
struct Restrictions {
  /// The cpu device takes any power of two up to 64. The others take 1 or their own.
  std::optional<unsigned> warp_size{};
  std::optional<unsigned> max_block_size{};
  std::optional<std::size_t> shared_memory{};
  /// Blocks along each axis of one dispatch.
  std::optional<std::uint64_t> max_dispatch{};
  bool float64 = true;
  bool atomics64 = true;
  bool forward_progress = true;
  /// If false, the cpu device runs the kernels that a GPU gets, in place of its own ones and its native code.
  bool native_paths = true;
  bool tensor_cores = true;
  /// If false, a Hopper card works as it does through OpenCL: with no clusters, and with kernels that build
  /// their own TMA descriptors.
  bool clusters = true;
  /// If false, the cpu device evaluates kernels, with the warps and fragments of a CUDA card.
  bool compiler = true;
  /// If there are any, the evaluator has these cooperative matrices, as a Vulkan device would.
  std::vector<CooperativeShape> cooperative_matrices{};

  friend bool operator==(const Restrictions&, const Restrictions&) = default;
};

/// Values of knobs, as in `{{"scan.block", 128}}`. docs/tuning.md lists them.
using Tuning = std::map<std::string, int>;

struct DeviceOptions {
  /// Checks indices, `check`s and guard bytes, and poisons new memory. The default is ANYWARP_CHECK.
  std::optional<bool> checked{};
  Restrictions restrictions{};
  /// Overrides the built-in tables and the device's tuning file.
  Tuning tuning{};
  /// Sends `closest_hit` and `any_hit` on triangles through the driver's ray-tracing pipeline. It needs
  /// `Capabilities::ray_tracing`.
  bool ray_tracing = false;

  friend bool operator==(const DeviceOptions&, const DeviceOptions&) = default;
};

/// Counts since the device was opened.
struct DeviceStatistics {
  std::uint64_t kernels_compiled = 0;
  std::uint64_t kernels_from_disk = 0;
  std::uint64_t launches = 0;
  std::uint64_t driver_allocations = 0;
  std::size_t bytes_in_use = 0;
  std::size_t peak_bytes_in_use = 0;
  /// Free in the pool, and not returned to the driver.
  std::size_t bytes_cached = 0;
};

/// A shared handle to a device, with its memory pool and compiled kernels. Streams and arrays keep it open.
class Device {
 public:
  /// `id` is "auto", an API's name, or a name and a number: "cuda", "vulkan:1", "cpu", "sim". "auto" means
  /// ANYWARP_DEVICE if that is set, else the best real GPU, else the cpu. Opening a device that is
  /// already open with the same options gives that device.
  static Device open(std::string_view id = "auto", const DeviceOptions& options = {});

  const DeviceInfo& info() const;
  const Capabilities& capabilities() const { return info().capabilities; }
  bool checked() const;
  DeviceStatistics statistics() const;

  /// Returns the pool's free memory to the driver, waiting for work that still uses it, and restarts
  /// `peak_bytes_in_use`.
  void trim() const;

  friend bool operator==(const Device&, const Device&) = default;

  explicit Device(std::shared_ptr<runtime::DeviceState> state) : state_(std::move(state)) {}
  /// Internal, like the constructor above.
  runtime::DeviceState& state() const;

 private:
  std::shared_ptr<runtime::DeviceState> state_;
};

}  // namespace anywarp
