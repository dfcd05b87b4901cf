#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace anywarp::backends::opencl {

// clang-format off
#define ANYWARP_OPENCL_FUNCTIONS(F) \
  F(clGetPlatformIDs) F(clGetDeviceIDs) F(clGetDeviceInfo) F(clCreateContext) F(clRetainContext) \
  F(clReleaseContext) F(clCreateCommandQueue) F(clRetainCommandQueue) F(clReleaseCommandQueue) \
  F(clGetCommandQueueInfo) F(clCreateBuffer) F(clCreateSubBuffer) F(clRetainMemObject) F(clReleaseMemObject) \
  F(clGetMemObjectInfo) F(clCreateProgramWithSource) F(clCreateProgramWithBinary) F(clBuildProgram) \
  F(clGetProgramInfo) F(clGetProgramBuildInfo) F(clReleaseProgram) F(clCreateKernel) F(clGetKernelInfo) \
  F(clReleaseKernel) F(clSetKernelArg) F(clEnqueueNDRangeKernel) F(clEnqueueReadBuffer) F(clEnqueueWriteBuffer) \
  F(clEnqueueCopyBuffer) F(clEnqueueFillBuffer) F(clEnqueueMapBuffer) F(clEnqueueUnmapMemObject) \
  F(clEnqueueMigrateMemObjects) F(clEnqueueMarkerWithWaitList) F(clEnqueueBarrierWithWaitList) F(clFlush) \
  F(clFinish) F(clWaitForEvents) F(clGetEventInfo) F(clGetEventProfilingInfo) F(clReleaseEvent) \
  F(clRetainEvent) F(clGetPlatformInfo) F(clSetMemObjectDestructorCallback)
// clang-format on

struct Loader {
#define ANYWARP_DECLARE(name) decltype(&::name) name = nullptr;  // NOLINT(bugprone-macro-parentheses)
  ANYWARP_OPENCL_FUNCTIONS(ANYWARP_DECLARE)
#undef ANYWARP_DECLARE
};

/// Comes before all else here. Throws `driver::Absence` if there is no loader.
void open_loader();
const Loader& api() noexcept;

bool is_out_of_memory(cl_int status);
void check(cl_int status, std::string_view action);

struct Release {
  void operator()(cl_context context) const { api().clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { api().clReleaseCommandQueue(queue); }
  void operator()(cl_mem buffer) const { api().clReleaseMemObject(buffer); }
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel(kernel); }
  void operator()(cl_event event) const { api().clReleaseEvent(event); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function whose last parameter receives the status, and owns what it makes.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto handle = function(arguments..., &status);
  check(status, action);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

/// Calls one of the `clGet...Info` functions.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  T value{};
  if constexpr (std::is_same_v<T, std::string>) {
    std::size_t size = 0;
    check(function(arguments..., 0, nullptr, &size), "answer a query");
    value.resize(size);
    check(function(arguments..., size, value.data(), nullptr), "answer a query");
    return value.substr(0, value.find('\0'));
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression, bugprone-multi-level-implicit-pointer-conversion): handles
    check(function(arguments..., sizeof(T), &value, nullptr), "answer a query");
    return value;
  }
}

}  // namespace anywarp::backends::opencl
