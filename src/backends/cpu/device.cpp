#include <fmt/core.h>

#include <limits>

#include "backends/backends.hpp"
#include "backends/cpu/compiled_kernel.hpp"
#include "backends/cpu/compiler.hpp"
#include "backends/cpu/plan.hpp"
#include "backends/host_queue.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "codegen/spirv/spirv.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends {
namespace cpu {
namespace {

class Queue : public HostQueue {
 public:
  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override {
    static_cast<const Kernel&>(kernel).run(blocks, arguments);
  }
};

struct Memory : driver::Memory {
  Memory(void* start, std::size_t owned_bytes) : owned(owned_bytes) {
    host = static_cast<std::byte*>(start);
    native.handle = address = reinterpret_cast<u64>(start);
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override {
    if (owned != 0) free_pages(host, owned);
  }

  std::size_t owned;
};

DeviceInfo describe(std::string driver, unsigned warp_size) {
  constexpr u64 any_grid = std::numeric_limits<i32>::max();
  return {.api = Api::cpu,
          .kind = DeviceKind::cpu,
          .name = processor_name(),
          .driver = std::move(driver),
          .capabilities = {.warp_size = warp_size,
                           .max_block_size = 1024,
                           .compute_units = worker_count(),
                           .shared_memory = 256 << 10,
                           .memory = physical_memory(),
                           .max_allocation = physical_memory(),
                           .max_dispatch = {any_grid, any_grid, any_grid},
                           .float64 = true,
                           .atomics64 = true,
                           .narrow_integers = true,
                           .forward_progress = true}};
}

/// The host's memory, whichever way kernels run.
template <class Base>
class HostDevice : public Base {
 public:
  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind /*kind*/) override {
    void* pages = allocate_pages(bytes);
    return pages != nullptr ? std::make_unique<Memory>(pages, bytes) : nullptr;
  }

  std::unique_ptr<driver::Memory> borrow(u64 handle, std::size_t /*bytes*/) override {
    return std::make_unique<Memory>(std::bit_cast<void*>(handle), 0);
  }

  std::unique_ptr<driver::Queue> create_queue() override { return std::make_unique<Queue>(); }
  std::unique_ptr<driver::Queue> adopt_queue(void* /*native*/) override { return create_queue(); }
};

/// It evaluates the instructions that a recent CUDA card would get, and dumps them as CUDA C++. With
/// cooperative matrices, they are those of a Vulkan device that has every feature, and it dumps SPIR-V.
class EvaluatingDevice : public HostDevice<DialectDevice> {
 public:
  explicit EvaluatingDevice(std::string_view reason) {
    constexpr int architecture = 90;
    info = describe(fmt::format("the evaluator, which is slow: {}", reason), 32);
    info.capabilities.matrices = {.float16 = true, .bfloat16 = true, .tf32 = true, .float64 = true};
    source_extension = "cu";
    dialect_ = codegen::make_cuda_dialect(architecture);
  }

  bool has(const ir::Instruction& instruction, ir::Space space) const override {
    return acts_as_vulkan() ? codegen::spirv::has(every_feature, instruction, space)
                            : DialectDevice::has(instruction, space);
  }
  std::string print(const ir::Program& program) const override {
    return acts_as_vulkan() ? codegen::spirv::print(program, every_feature) : DialectDevice::print(program);
  }
  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source,
                                        std::string& /*binary*/) override {
    return std::make_unique<Plan>(source, info.capabilities);
  }

 private:
  static constexpr codegen::spirv::Features every_feature{.push_constant_bytes = 256,
                                                          .atomic_add_float32 = true,
                                                          .atomic_add_float64 = true,
                                                          .preserve_nan_float32 = true,
                                                          .preserve_nan_float64 = true,
                                                          .preserve_subnormal_float32 = true,
                                                          .preserve_subnormal_float64 = true,
                                                          .subnormals_with_halves = 16,
                                                          .rounding_with_halves = 16,
                                                          .explicit_layout = true,
                                                          .explicit_layout8 = true,
                                                          .explicit_layout16 = true,
                                                          .reconverge_warps = true};

  bool acts_as_vulkan() const { return info.capabilities.matrices.cooperative_count != 0; }
};

class CompilingDevice : public HostDevice<driver::Device> {
 public:
  CompilingDevice() {
    // A vector of four lanes is too short to hide its own latency.
    info = describe(fmt::format("LLVM {} for {}", llvm_version(), instructions_.name),
                    std::max(instructions_.vector_bytes / 4, 8U));
    info.capabilities.serial_warps = true;
    source_extension = "ll";
  }

  bool has(const ir::Instruction& instruction, ir::Space /*space*/) const override {
    return codegen::llvm_ir::has(instructions_, instruction);
  }
  std::string print(const ir::Program& program) const override {
    return codegen::llvm_ir::print(program, target_for(instructions_, info.capabilities.warp_size));
  }
  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source, std::string& binary) override {
    if (binary.empty()) binary = compile(source);
    return std::make_unique<CompiledKernel>(source, binary);
  }
  bool gains_from_small_buffers() const override { return true; }

 private:
  const InstructionSet& instructions_ = chosen_instruction_set();
};

class Backend : public driver::Backend {
 public:
  std::vector<DeviceInfo> list() override { return {open(0)->info}; }
  std::unique_ptr<driver::Device> open(std::size_t /*index*/) override {
    if (const std::string_view reason = why_no_compiler(); !reason.empty())
      return std::make_unique<EvaluatingDevice>(reason);
    return std::make_unique<CompilingDevice>();
  }
  std::unique_ptr<driver::Device> open_evaluator(std::size_t /*index*/) override {
    return std::make_unique<EvaluatingDevice>("restrictions.compiler is false");
  }
  std::unique_ptr<driver::Device> adopt(const driver::NativeDevice& /*native*/) override { return open(0); }
};

}  // namespace
}  // namespace cpu

driver::Backend& cpu_backend() {
  static auto& backend = *new cpu::Backend;
  return backend;
}

}  // namespace anywarp::backends
