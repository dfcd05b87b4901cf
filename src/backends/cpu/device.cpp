#include <atomic>
#include <limits>

#include "backends/backends.hpp"
#include "backends/cpu/evaluator.hpp"
#include "backends/host_queue.hpp"
#include "base/parallel.hpp"
#include "base/system.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends {
namespace cpu {
namespace {

/// Of the CUDA card whose instructions are evaluated.
constexpr int architecture = 90;

/// Waking a thread takes as long as a short kernel does. One with a loop may take any time.
u64 workers_for(const Plan& plan, u64 blocks) {
  constexpr u64 steps_worth_a_thread = 1 << 18;
  const u64 share = plan.has_loops ? 1 : steps_worth_a_thread / (plan.threads * plan.steps.size() + 1) + 1;
  return std::min<u64>(worker_count(), ceil_div(blocks, share));
}

class Queue : public HostQueue {
 public:
  void launch(const driver::Kernel& kernel, Dim3 blocks,
              std::span<const driver::Argument> arguments) override {
    const auto& plan = static_cast<const Plan&>(kernel);
    // Each worker takes small batches in order, so the lowest unfinished block is always running.
    const u64 count = blocks.volume();
    const u64 batch = std::clamp<u64>(count / (u64{16} * worker_count()), 1, 64);
    std::atomic<u64> next = 0;
    parallel_for(workers_for(plan, count), [&](std::size_t /*worker*/) {
      Evaluator evaluator(plan, arguments);
      for (u64 first = next.fetch_add(batch); first < count; first = next.fetch_add(batch)) {
        for (u64 i = first; i < std::min(first + batch, count); ++i) {
          evaluator.run_block({static_cast<u32>(i % blocks.x), static_cast<u32>(i / blocks.x % blocks.y),
                               static_cast<u32>(i / blocks.x / blocks.y)});
        }
      }
    });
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

DeviceInfo describe() {
  constexpr u64 any_grid = std::numeric_limits<i32>::max();
  return {.api = Api::cpu,
          .kind = DeviceKind::cpu,
          .name = processor_name(),
          .driver = "native paths and the evaluator",
          .capabilities = {.warp_size = 32,
                           .max_block_size = 1024,
                           .compute_units = worker_count(),
                           .shared_memory = 256 << 10,
                           .memory = physical_memory(),
                           .max_allocation = physical_memory(),
                           .max_dispatch = {any_grid, any_grid, any_grid},
                           .float64 = true,
                           .atomics64 = true,
                           .narrow_integers = true,
                           .forward_progress = true,
                           .matrices = codegen::ptx_matrix_types(architecture)}};
}

/// It evaluates the instructions that a recent CUDA card would get, and dumps them as CUDA C++.
class Device : public DialectDevice {
 public:
  Device() {
    info = describe();
    source_extension = "cu";
    dialect_ = codegen::make_cuda_dialect(architecture);
  }

  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind /*kind*/) override {
    void* pages = allocate_pages(bytes);
    return pages != nullptr ? std::make_unique<Memory>(pages, bytes) : nullptr;
  }

  std::unique_ptr<driver::Memory> borrow(u64 handle, std::size_t /*bytes*/) override {
    return std::make_unique<Memory>(std::bit_cast<void*>(handle), 0);
  }

  std::unique_ptr<driver::Queue> create_queue() override { return std::make_unique<Queue>(); }
  std::unique_ptr<driver::Queue> adopt_queue(void* /*native*/) override { return create_queue(); }

  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source,
                                        std::string& /*binary*/) override {
    return std::make_unique<Plan>(source, info.capabilities.warp_size);
  }
};

class Backend : public driver::Backend {
 public:
  std::vector<DeviceInfo> list() override { return {describe()}; }
  std::unique_ptr<driver::Device> open(std::size_t /*index*/) override { return std::make_unique<Device>(); }
  std::unique_ptr<driver::Device> adopt(const driver::NativeDevice& /*native*/) override { return open(0); }
};

}  // namespace
}  // namespace cpu

driver::Backend& cpu_backend() {
  static auto& backend = *new cpu::Backend;
  return backend;
}

}  // namespace anywarp::backends
