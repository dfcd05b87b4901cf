// An A100, simulated. It runs the PTX that the cuda back end would give one.

#include "backends/backends.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/host_queue.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "codegen/targets.hpp"
#include "sim/code/module.hpp"
#include "sim/recorder.hpp"
#include "sim/report/figures.hpp"
#include "sim/report/summary.hpp"

namespace anywarp::backends {
namespace simulated {
namespace {

const inspect::Gpu& gpu() { return inspect::find_gpu("a100"); }

const cuda::Nvrtc& compiler() {
  try {
    static const cuda::Nvrtc& nvrtc = *new cuda::Nvrtc(cuda::Nvrtc::find());
    return nvrtc;
  } catch (const driver::Absence& absence) {
    throw driver::Absence{absence.reason, cuda::how_to_get_compilers};
  }
}

struct Memory : driver::Memory {
  explicit Memory(sim::Allocation memory) : allocation(std::move(memory)) {
    host = allocation.get();
    native.handle = address = reinterpret_cast<u64>(host);
  }

  sim::Allocation allocation;
};

class Kernel : public driver::Kernel {
 public:
  Kernel(const driver::KernelSource& source, std::string& ptx)
      : block(source.block),
        dynamic_shared_bytes(source.shared_bytes > codegen::cuda_static_shared_limit ? source.shared_bytes
                                                                                     : 0),
        source_{source.text, source.program != nullptr ? sim::generated_file : source.entry + ".cu",
                cuda::Nvrtc::options(source.fuses_multiply_add())} {
    if (ptx.empty()) ptx = compiler().assemble(source_, gpu().architecture, false).ptx;
    module_ = std::make_unique<sim::Module>(ptx, source_.file);
    code = &module_->kernel(source.entry);
  }

  /// ptxas takes as long as the rest, so only a report asks it.
  std::optional<inspect::Resources> resources() const {
    std::call_once(assembled_, [&] {
      log_ = sim::read_ptxas_log(compiler().assemble(source_, gpu().architecture, true).log);
    });
    return log_.resources_of(code->symbol);
  }

  const sim::Kernel* code = nullptr;
  Dim3 block;
  std::size_t dynamic_shared_bytes;

 private:
  cuda::Nvrtc::Source source_;
  std::unique_ptr<sim::Module> module_;
  mutable std::once_flag assembled_;
  mutable sim::PtxasLog log_;
};

class Queue : public HostQueue {
 public:
  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override {
    const auto& loaded = static_cast<const Kernel&>(kernel);
    const std::vector<sim::Slot>& slots = loaded.code->entry().parameters;
    if (slots.size() != arguments.size() ||
        std::ranges::any_of(slots, [](const sim::Slot& slot) { return slot.bytes > sizeof(u64); }))
      reject("{}: it takes {} arguments, each a view or a number, but got {}", loaded.code->name,
             slots.size(), arguments.size());
    std::vector<u64> values;
    std::vector<const void*> pointers;
    for (const driver::Argument& argument : arguments)
      values.push_back(argument.bits + (argument.memory != nullptr ? argument.memory->address : 0));
    for (const u64& value : values) pointers.push_back(&value);

    const sim::Recorder::Result result =
        sim::Recorder::current()->run({*loaded.code, gpu(), blocks, loaded.block, loaded.dynamic_shared_bytes,
                                       pointers.data(), false, interruption_point},
                                      [&] { return loaded.resources(); });
    show_printed(result.printed);
    if (result.grave_fault) fail_later({ErrorCode::kernel_fault, inspect::describe(*result.grave_fault)});
  }
};

DeviceInfo describe() {
  return {.api = Api::sim,
          .kind = DeviceKind::software,
          .name = "Simulated A100",
          .vendor = "nvidia",
          .architecture = fmt::format("sm_{}", gpu().architecture),
          .driver = fmt::format("the PTX simulator, NVRTC {}", compiler().version()),
          .capabilities = {.warp_size = sim::warp_size,
                           .max_block_size = 1024,
                           .compute_units = gpu().multiprocessors,
                           .shared_memory = gpu().most_shared_bytes_of_a_block(),
                           .memory = physical_memory(),
                           .max_allocation = physical_memory(),
                           .max_dispatch = {0x7FFFFFFF, 65535, 65535},
                           .float64 = true,
                           .atomics64 = true,
                           .narrow_integers = true,
                           .forward_progress = true,
                           .matrices = codegen::ptx_matrix_types(gpu().architecture)}};
}

class Device : public DialectDevice {
 public:
  Device() {
    info = describe();
    source_extension = "cu";
    dialect_ = codegen::make_cuda_dialect(gpu().architecture);
  }

  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind /*kind*/) override {
    sim::Allocation memory = sim::GlobalMemory::instance().allocate(bytes);
    return memory ? std::make_unique<Memory>(std::move(memory)) : nullptr;
  }

  std::unique_ptr<driver::Memory> borrow(u64 /*handle*/, std::size_t /*bytes*/) override { refuse_interop(); }
  std::unique_ptr<driver::Queue> create_queue() override { return std::make_unique<Queue>(); }
  std::unique_ptr<driver::Queue> adopt_queue(void* /*native*/) override { refuse_interop(); }

  std::string print(const ir::Program& program) const override {
    return codegen::print(program, *dialect_, codegen::Origins::line_directives);
  }

  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source, std::string& binary) override
      try {
    return std::make_unique<Kernel>(source, binary);
  } catch (const Error& error) {
    if (error.code() == ErrorCode::unsupported) sim::report_unsupported(error.what());
    throw;
  }

  [[noreturn]] static void refuse_interop() {
    fail(ErrorCode::unsupported, "the sim device has no native handles");
  }
};

class Backend : public driver::Backend {
 public:
  std::vector<DeviceInfo> list() override { return {describe()}; }
  std::unique_ptr<driver::Device> open(std::size_t /*index*/) override { return std::make_unique<Device>(); }
  std::unique_ptr<driver::Device> adopt(const driver::NativeDevice& /*native*/) override {
    Device::refuse_interop();
  }
};

}  // namespace
}  // namespace simulated

driver::Backend& sim_backend() {
  static auto& backend = *new simulated::Backend;
  return backend;
}

}  // namespace anywarp::backends
