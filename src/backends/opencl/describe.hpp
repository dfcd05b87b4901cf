#pragma once

#include <optional>
#include <vector>

#include "backends/opencl/api.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::opencl {

/// The devices that compile OpenCL C 1.2, GPUs first. Throws `driver::Absence` if there is none.
std::vector<cl_device_id> usable_devices();

DeviceInfo describe(cl_device_id device);
bool has_extension(cl_device_id device, std::string_view name);

/// The compute capability of an NVIDIA card that runs the inline PTX of the dialect, else zero.
int ptx_architecture(cl_device_id device);

/// PoCL's major version, or nothing for another driver.
std::optional<long> pocl_version(cl_device_id device);

}  // namespace anywarp::backends::opencl
