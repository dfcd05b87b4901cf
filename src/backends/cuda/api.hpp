#pragma once

#include <array>
#include <string_view>

#include "base/integer.hpp"

// The part of the CUDA driver API that the back end uses, declared here so that no toolkit is needed.

namespace anywarp::backends::cuda {

using Result = int;
using Handle = void*;  // A context, module, function, stream, event or graph.
using DevicePointer = unsigned long long;

inline constexpr Result out_of_memory = 2;
inline constexpr Result not_ready = 600;

enum class Attribute : int {  // NOLINT(performance-enum-size): the driver takes an int
  max_threads_per_block = 1,
  max_grid_x = 5,
  max_grid_y = 6,
  max_grid_z = 7,
  multiprocessors = 16,
  integrated = 18,
  major = 75,
  minor = 76,
  max_shared_memory_opt_in = 97,
};

// NOLINTNEXTLINE(performance-enum-size): the driver takes an int
enum class TensorType : int { uint8 = 0, uint16 = 1, uint32 = 2, uint64 = 4, tf32 = 11 };
inline constexpr int no_interleave = 0;
/// For a row of 32, 64 or 128 bytes.
constexpr int swizzle_of(unsigned row_bytes) {
  return row_bytes == 128 ? 3 : static_cast<int>(row_bytes / 32);
}
inline constexpr int promote_256_bytes = 3;
inline constexpr int fill_with_zeros = 0;

inline constexpr int function_max_dynamic_shared = 8;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_disable_timing = 2;
inline constexpr int capture_relaxed = 2;

/// CUlaunchAttribute, for those whose value is one int.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};
inline constexpr int programmatic_stream_serialization = 6;

struct LaunchConfig {
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 3> block;
  unsigned shared_bytes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

// Name, exported symbol, parameters.
#define ANYWARP_CUDA_FUNCTIONS(F)                                                                  \
  F(init, cuInit, unsigned)                                                                        \
  F(driver_version, cuDriverGetVersion, int*)                                                      \
  F(error_string, cuGetErrorString, Result, const char**)                                          \
  F(device_count, cuDeviceGetCount, int*)                                                          \
  F(device_at, cuDeviceGet, int*, int)                                                             \
  F(device_name, cuDeviceGetName, char*, int, int)                                                 \
  F(device_memory, cuDeviceTotalMem_v2, std::size_t*, int)                                         \
  F(device_attribute, cuDeviceGetAttribute, int*, Attribute, int)                                  \
  F(retain_context, cuDevicePrimaryCtxRetain, Handle*, int)                                        \
  F(release_context, cuDevicePrimaryCtxRelease_v2, int)                                            \
  F(current_context, cuCtxGetCurrent, Handle*)                                                     \
  F(set_context, cuCtxSetCurrent, Handle)                                                          \
  F(context_device, cuCtxGetDevice, int*)                                                          \
  F(allocate, cuMemAlloc_v2, DevicePointer*, std::size_t)                                          \
  F(free, cuMemFree_v2, DevicePointer)                                                             \
  F(allocate_host, cuMemHostAlloc, void**, std::size_t, unsigned)                                  \
  F(free_host, cuMemFreeHost, void*)                                                               \
  F(copy, cuMemcpyAsync, DevicePointer, DevicePointer, std::size_t, Handle)                        \
  F(fill, cuMemsetD32Async, DevicePointer, unsigned, std::size_t, Handle)                          \
  F(load_module, cuModuleLoadData, Handle*, const void*)                                           \
  F(unload_module, cuModuleUnload, Handle)                                                         \
  F(find_function, cuModuleGetFunction, Handle*, Handle, const char*)                              \
  F(set_function_attribute, cuFuncSetAttribute, Handle, int, int)                                  \
  F(launch, cuLaunchKernelEx, const LaunchConfig*, Handle, void**, void**)                         \
  F(encode_tensor, cuTensorMapEncodeTiled, void*, TensorType, u32, void*, const u64*, const u64*,  \
    const u32*, const u32*, int, int, int, int)                                                    \
  F(encode_im2col, cuTensorMapEncodeIm2col, void*, TensorType, u32, void*, const u64*, const u64*, \
    const int*, const int*, u32, u32, const u32*, int, int, int, int)                              \
  F(create_stream, cuStreamCreate, Handle*, unsigned)                                              \
  F(destroy_stream, cuStreamDestroy_v2, Handle)                                                    \
  F(stream_wait, cuStreamWaitEvent, Handle, Handle, unsigned)                                      \
  F(wait_stream, cuStreamSynchronize, Handle)                                                      \
  F(begin_capture, cuStreamBeginCapture_v2, Handle, int)                                           \
  F(end_capture, cuStreamEndCapture, Handle, Handle*)                                              \
  F(instantiate_graph, cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long)           \
  F(destroy_graph, cuGraphDestroy, Handle)                                                         \
  F(destroy_instance, cuGraphExecDestroy, Handle)                                                  \
  F(launch_instance, cuGraphLaunch, Handle, Handle)                                                \
  F(create_event, cuEventCreate, Handle*, unsigned)                                                \
  F(destroy_event, cuEventDestroy_v2, Handle)                                                      \
  F(record_event, cuEventRecord, Handle, Handle)                                                   \
  F(query_event, cuEventQuery, Handle)                                                             \
  F(wait_event, cuEventSynchronize, Handle)                                                        \
  F(elapsed_time, cuEventElapsedTime, float*, Handle, Handle)

struct DriverApi {
#define ANYWARP_DECLARE(name, symbol, ...) Result (*name)(__VA_ARGS__) = nullptr;
  ANYWARP_CUDA_FUNCTIONS(ANYWARP_DECLARE)
#undef ANYWARP_DECLARE
};

/// Loads and initialises the driver, before all else here. Throws `driver::Absence` if there is none.
void start_driver();
const DriverApi& api() noexcept;
/// Such as 12030 for 12.3.
int driver_version();

void check(Result result, std::string_view action);

/// Makes a context current, and puts back the one that the thread had, if any.
class ContextScope {
 public:
  explicit ContextScope(Handle context) noexcept;
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  Handle displaced_ = nullptr;
};

}  // namespace anywarp::backends::cuda
