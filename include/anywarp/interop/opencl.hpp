#pragma once

#include <CL/cl.h>

#include "anywarp/detail/interop.hpp"

// Sharing objects with OpenCL code. What is adopted or borrowed is retained.

namespace anywarp::opencl {

struct DeviceHandles {
  cl_context context;
  cl_device_id device;
};

/// Where a view's first element lies.
struct BufferRange {
  cl_mem buffer;
  std::size_t byte_offset;
};

inline Device adopt_device(const DeviceHandles& handles, const DeviceOptions& options = {}) {
  return detail::adopt_device(Api::opencl, {.physical = handles.device, .context = handles.context}, options);
}

/// The queue must be in-order. Timing events needs CL_QUEUE_PROFILING_ENABLE.
inline Stream adopt_stream(const Device& device, cl_command_queue queue) {
  return detail::adopt_stream(Api::opencl, device, queue);
}

template <class T>
View<T> borrow(const Device& device, cl_mem buffer, const Shape& shape, std::size_t byte_offset = 0) {
  return detail::borrow_as<T>(Api::opencl, device, {std::bit_cast<std::uint64_t>(buffer), byte_offset},
                              shape);
}

inline DeviceHandles native(const Device& device) {
  const detail::NativeDevice handles = detail::native_device(Api::opencl, device);
  return {static_cast<cl_context>(handles.context), static_cast<cl_device_id>(handles.physical)};
}

inline cl_command_queue native(const Stream& stream) {
  return static_cast<cl_command_queue>(detail::native_queue(Api::opencl, stream));
}

template <class T>
BufferRange native(const View<T>& view) {
  const detail::NativeMemory memory = detail::native_memory(Api::opencl, view.raw());
  return {std::bit_cast<cl_mem>(memory.handle), memory.offset};
}

}  // namespace anywarp::opencl
