#include "backends/opencl/describe.hpp"

#include <CL/cl_ext.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "backends/opencl/pocl_cache.hpp"
#include "base/fail.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends::opencl {
namespace {

template <class T>
T property(cl_device_id device, cl_device_info which) {
  return query<T>(api().clGetDeviceInfo, device, which);
}

bool is_usable(cl_device_id device) {
  return property<std::string>(device, CL_DEVICE_VERSION) >= "OpenCL 1.2" &&
         property<cl_bool>(device, CL_DEVICE_AVAILABLE) != 0 &&
         property<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != 0 &&
         property<cl_bool>(device, CL_DEVICE_ENDIAN_LITTLE) != 0 &&
         (property<std::string>(device, CL_DEVICE_PROFILE) == "FULL_PROFILE" ||
          has_extension(device, "cles_khr_int64"));
}

bool is_pocl(cl_platform_id platform) {
  return query<std::string>(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME) ==
         "Portable Computing Language";
}

DeviceKind kind_of(cl_device_id device) {
  if ((property<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) == 0)
    return DeviceKind::software;
  return property<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) != 0 ? DeviceKind::integrated_gpu
                                                                       : DeviceKind::discrete_gpu;
}

}  // namespace

bool has_extension(cl_device_id device, std::string_view name) {
  return property<std::string>(device, CL_DEVICE_EXTENSIONS).find(name) != std::string::npos;
}

std::vector<cl_device_id> usable_devices() {
  // With no platform or no device these calls fail, and leave the count at zero.
  cl_uint count = 0;
  api().clGetPlatformIDs(0, nullptr, &count);
  std::vector<cl_platform_id> platforms(count);
  if (count != 0) check(api().clGetPlatformIDs(count, platforms.data(), nullptr), "list its platforms");
  std::vector<cl_device_id> usable;
  for (cl_platform_id platform : platforms) {
    if (api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count) != CL_SUCCESS) continue;
    std::vector<cl_device_id> devices(count);
    check(api().clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr),
          "list its devices");
    std::ranges::copy_if(devices, std::back_inserter(usable), is_usable);
  }
  if (usable.empty() && std::ranges::any_of(platforms, is_pocl)) {
    if (const auto failure = pocl_cache_failure())
      throw driver::Absence{*failure, "make room there, or allow writing"};
  }
  if (usable.empty()) {
    throw driver::Absence{"no OpenCL driver offers a device of version 1.2 or later",
                          "install your GPU's OpenCL driver, or pocl-opencl-icd to run on the processor; "
                          "a file in /etc/OpenCL/vendors must name it"};
  }
  std::ranges::stable_sort(usable, {}, kind_of);
  return usable;
}

int ptx_architecture(cl_device_id device) {
  constexpr int volta = 70;
  if (!has_extension(device, "cl_nv_compiler_options")) return 0;
  const auto architecture =
      static_cast<int>(10 * property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                       property<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
  return architecture >= volta ? architecture : 0;
}

std::optional<long> pocl_version(cl_device_id device) {
  if (!is_pocl(property<cl_platform_id>(device, CL_DEVICE_PLATFORM))) return std::nullopt;
  return std::strtol(property<std::string>(device, CL_DRIVER_VERSION).c_str(), nullptr, 10);
}

DeviceInfo describe(cl_device_id device) {
  const int ptx = ptx_architecture(device);
  const DeviceKind kind = kind_of(device);
  const auto by_axis = property<std::array<std::size_t, 8>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  const auto block = static_cast<unsigned>(std::min<std::size_t>(
      {1024, by_axis[0], property<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE)}));
  // OpenCL states no limit on groups. Several drivers count an axis's threads in 32 bits.
  const u64 groups = ptx != 0 ? std::numeric_limits<i32>::max() : std::numeric_limits<u32>::max() / block;
  return {
      .api = Api::opencl,
      .kind = kind,
      .name = property<std::string>(device, CL_DEVICE_NAME),
      .vendor = kind == DeviceKind::software
                    ? ""
                    : driver::vendor_name(property<cl_uint>(device, CL_DEVICE_VENDOR_ID)),
      .architecture = ptx != 0 ? fmt::format("sm_{}", ptx) : "",
      .driver = fmt::format("{}, driver {}", property<std::string>(device, CL_DEVICE_VERSION),
                            property<std::string>(device, CL_DRIVER_VERSION)),
      .capabilities = {.warp_size = ptx != 0 ? 32U : 1U,
                       .max_block_size = block,
                       .compute_units = property<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS),
                       .shared_memory = property<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE),
                       .memory = property<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE),
                       .max_allocation = property<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                       .max_dispatch = {groups, 65535, 65535},
                       .float64 = has_extension(device, "cl_khr_fp64"),
                       .atomics64 = has_extension(device, "cl_khr_int64_base_atomics") &&
                                    has_extension(device, "cl_khr_int64_extended_atomics"),
                       .narrow_integers = true,
                       // OpenCL does not promise it.
                       .forward_progress = ptx != 0,
                       .matrices = codegen::ptx_matrix_types(ptx)},
  };
}

}  // namespace anywarp::backends::opencl
