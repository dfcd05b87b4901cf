#pragma once

#include "anywarp/kernel.hpp"
#include "runtime/device_state.hpp"

namespace anywarp::tiles {
struct LaunchPlan;
}

namespace anywarp::runtime {

/// A kernel that a device can launch, with what each of its slots wants.
struct CompiledKernel {
  std::unique_ptr<driver::Kernel> code;
  std::vector<ir::Slot> slots;
  /// For each slot, the kernel parameter that fills it, or `ir::none`.
  std::vector<u32> parameters;
  bool uses_log = false;
  std::string name{};
  /// Set if its tiles were lowered to a kernel with another grid and more arguments than were traced.
  std::shared_ptr<const tiles::LaunchPlan> plan{};
};

/// Traces `body` for a device. Throws if the device cannot run blocks of that size.
ir::Program trace_kernel(DeviceState& device, const KernelOptions& options,
                         const std::function<void()>& body);

/// A traced kernel of one device, compiled when it is first launched. It has several forms, since a launch
/// whose buffers overlap, say, must not get code that assumes that they do not.
class TracedKernel {
 public:
  TracedKernel(DeviceState& device, ir::Program program);

  const CompiledKernel& compiled(const ir::BufferFacts& buffers);
  /// Equal for equal kernels within one process.
  u64 hash() const { return ir::hash(program_); }
  /// About the memory that it takes on the host.
  std::size_t bytes() const { return program_.code.capacity() * sizeof(ir::Instruction); }
  bool is_users() const { return program_.is_users; }
  const ir::Program& program() const { return program_; }
  bool has_tiles() const { return has_tiles_; }

 private:
  struct Form {
    std::atomic<bool> ready = false;
    CompiledKernel kernel;
  };

  DeviceState& device_;
  ir::Program program_;
  LongMutex mutex_;
  bool has_tiles_;
  std::array<Form, 4> forms_;
  /// A kernel with tiles has too many forms to list beforehand.
  std::map<ir::BufferFacts, CompiledKernel> tiled_forms_;
};

/// From the device's cache, or else from `make`.
template <class Make>
std::shared_ptr<TracedKernel> find_kernel(DeviceState& device, u64 key, Make make) {
  return device.cache.find_or_make<TracedKernel>(key, make, &TracedKernel::bytes);
}

/// The kernel parameter that fills a slot, or `ir::none`.
u32 parameter_of(const ir::Program& program, const ir::Slot& slot);

void require_block_fits(const DeviceState& device, std::string_view kernel, Dim3 block);

}  // namespace anywarp::runtime
