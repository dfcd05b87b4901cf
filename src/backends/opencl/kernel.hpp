#pragma once

#include <mutex>

#include "backends/opencl/api.hpp"
#include "backends/opencl/turns.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::opencl {

inline cl_mem buffer_of(const driver::Memory& memory) { return std::bit_cast<cl_mem>(memory.native.handle); }

class Kernel : public driver::Kernel {
 public:
  /// `binary` is as in `driver::Device::build`.
  Kernel(cl_context context, cl_device_id device, const driver::KernelSource& source, std::string& binary);

  cl_int enqueue(cl_command_queue queue, Dim3 blocks, std::span<const driver::Argument> arguments,
                 cl_event* event) const;

 private:
  Owned<cl_mem> sub_buffer(const driver::Argument& argument) const;

  cl_device_id device_;
  Owned<cl_program> program_;
  Owned<cl_kernel> kernel_;
  std::vector<ir::Slot> slots_;
  Dim3 block_;
  /// Generated kernels take an offset beside each buffer; a user's own source does not.
  bool takes_offsets_;
  std::shared_ptr<Turns> turns_;
  /// Arguments are state of the kernel object, which all streams share.
  mutable std::mutex mutex_;
};

}  // namespace anywarp::backends::opencl
