// An NVIDIA card, simulated. It runs the PTX that the cuda back end would give one.

#include <charconv>

#include "backends/backends.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/host_queue.hpp"
#include "base/fail.hpp"
#include "base/parallel.hpp"
#include "codegen/targets.hpp"
#include "sim/async/tensor_map.hpp"
#include "sim/code/module.hpp"
#include "sim/recorder.hpp"
#include "sim/report/figures.hpp"
#include "sim/report/summary.hpp"

namespace anywarp::backends {
namespace simulated {
namespace {

/// ANYWARP_SIM_GPU has a card's name, and may give it another number of multiprocessors, as in "h100:4".
inspect::Gpu choose_gpu() {
  const std::string setting = environment("ANYWARP_SIM_GPU");
  const std::size_t colon = setting.find(':');
  inspect::Gpu chosen = inspect::find_gpu(setting.empty() ? "a100" : setting.substr(0, colon));
  if (colon == std::string::npos) return chosen;
  const char* const last = setting.data() + setting.size();
  const auto [end, error] = std::from_chars(setting.data() + colon + 1, last, chosen.multiprocessors);
  if (error != std::errc() || end != last || chosen.multiprocessors - 1 >= 1024)
    reject("expected 1 to 1024 multiprocessors after the colon");
  return chosen;
}

const inspect::Gpu& gpu() try {
  static const inspect::Gpu chosen = choose_gpu();
  return chosen;
} catch (const Error& error) {
  throw driver::Absence{fmt::format("ANYWARP_SIM_GPU is wrong: {}", error.what()),
                        "set it to a card such as h100 or h100:4, or unset it"};
}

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
        dynamic_shared_bytes(
            codegen::has_dynamic_shared_memory(source.shared_bytes, source.architecture_specific)
                ? source.shared_bytes
                : 0),
        source_{source.text,
                source.program != nullptr ? sim::generated_file : source.entry + ".cu",
                cuda::Nvrtc::options(source.fuses_multiply_add()),
                {},
                source.architecture_specific} {
    // Only ptxas refuses inline PTX that the card lacks, such as cp.async on sm_75.
    if (ptx.empty())
      ptx = compiler().assemble(source_, gpu().architecture, sim::Recorder::current()->is_strict()).ptx;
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
    const auto fits = [](const sim::Slot& slot, const driver::Argument& argument) {
      return argument.structure.empty() ? slot.bytes <= sizeof(u64) : slot.bytes == argument.structure.size();
    };
    if (!std::ranges::equal(slots, arguments, fits))
      reject("{}: it takes {} arguments, each a view or a number, but got {}", loaded.code->name,
             slots.size(), arguments.size());
    std::vector<u64> values(arguments.size());
    std::vector<const void*> pointers;
    for (const driver::Argument& argument : arguments) {
      u64& value = values[pointers.size()];
      value = argument.bits + (argument.memory != nullptr ? argument.memory->address : 0);
      pointers.push_back(argument.structure.empty() ? static_cast<const void*>(&value)
                                                    : argument.structure.data());
    }

    const sim::Recorder::Result result =
        sim::Recorder::current()->run({*loaded.code, gpu(), blocks, loaded.block, loaded.dynamic_shared_bytes,
                                       pointers.data(), false, interruption_point},
                                      [&] { return loaded.resources(); });
    show_printed(result.printed);
    std::string faults;
    for (const inspect::Fault& fault : result.faults)
      faults += (faults.empty() ? "" : "\n") + inspect::describe(fault);
    if (!faults.empty()) fail_later({ErrorCode::kernel_fault, faults});
  }
};

DeviceInfo describe() {
  std::string card(gpu().name);
  for (char& letter : card) letter = static_cast<char>(std::toupper(letter));
  return {.api = Api::sim,
          .kind = DeviceKind::software,
          .name = "Simulated " + card,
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
                           .matrices = codegen::cuda_matrix_types(gpu().architecture)}};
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

  void encode(const driver::TensorShape& tensor, void* map) const override {
    const std::array<u32, 3> box{tensor.box_row_bytes / static_cast<u32>(size_of(tensor.type)),
                                 tensor.box_rows, 1};
    const std::array<u32, 3> every_element{1, 1, 1};
    encode_for(tensor, box, every_element, std::nullopt, map);
  }

  void encode_im2col(const driver::ImagesShape& images, void* map) const override {
    std::array<u32, 5> box{images.box_row_bytes / static_cast<u32>(size_of(images.type)), images.box_rows, 1,
                           1, 1};
    std::array<u32, 5> steps{1, 1, 1, 1, 1};
    std::copy_n(images.steps.begin(), images.rank, steps.begin() + 1);
    encode_for(images, std::span(box).first(images.rank + 2), steps,
               sim::TensorMap::Corners{images.lower_corner, images.upper_corner}, map);
  }

  static void encode_for(const auto& tensor, std::span<const u32> box, std::span<const u32> steps,
                         const std::optional<sim::TensorMap::Corners>& corners, void* map) {
    using Element = sim::TensorMap::Element;
    constexpr std::array by_width{Element::u8, Element::u16, Element::u32, Element::u64};
    const u32 swizzle = std::countr_zero(tensor.box_row_bytes / 16);
    const std::string fault = sim::TensorMap::encode(
        {tensor.tf32 ? Element::tf32 : by_width.at(std::countr_zero(size_of(tensor.type))),
         static_cast<u32>(box.size()), tensor.address, tensor.extents.data(), tensor.strides.data(),
         box.data(), steps.data(), 0, swizzle, 0, corners},
        map);
    if (!fault.empty()) fail(ErrorCode::driver, "cannot describe a tensor to TMA: {}", fault);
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
