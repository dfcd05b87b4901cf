#include "backends/cpu/compiled_kernel.hpp"

#include <optional>
#include <thread>

#include "base/system.hpp"
#include "ir/nesting.hpp"

namespace anywarp::backends::cpu {
namespace {

/// Sharing out a launch costs a few microseconds, and far more if the pool has gone to sleep.
constexpr double seconds_worth_sharing = 10e-6;

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

/// What a thread keeps from one launch for the next.
struct Workspace {
  std::vector<u64> arguments;
  std::vector<CacheLine> scratch;
};

/// Lends the thread's workspace. A launch from within another's poll finds none, and makes its own.
class WorkspaceLoan {
 public:
  WorkspaceLoan() : lent_(has_ended ? nullptr : std::move(kept.workspace)) {
    if (!lent_) lent_ = std::make_unique<Workspace>();
  }
  WorkspaceLoan(const WorkspaceLoan&) = delete;
  WorkspaceLoan& operator=(const WorkspaceLoan&) = delete;
  ~WorkspaceLoan() {
    if (!has_ended) kept.workspace = std::move(lent_);
  }

  Workspace* operator->() const { return lent_.get(); }

 private:
  /// Static objects may launch kernels as they end, which is after this has.
  struct Kept {
    ~Kept() { has_ended = true; }
    std::unique_ptr<Workspace> workspace;
  };
  static inline thread_local bool has_ended = false;
  static thread_local Kept kept;

  std::unique_ptr<Workspace> lent_;
};
thread_local WorkspaceLoan::Kept WorkspaceLoan::kept;

}  // namespace

/// One thread's part in a launch.
class CompiledKernel::Worker {
 public:
  Worker(const CompiledKernel& kernel, Dim3 grid, std::span<const driver::Argument> arguments)
      : kernel_(kernel), grid_(grid) {
    workspace_->arguments.resize(arguments.size() + 1);
    std::ranges::transform(arguments, workspace_->arguments.begin(), [](const driver::Argument& argument) {
      return (argument.memory != nullptr ? argument.memory->address : 0) + argument.bits;
    });
    if (kernel.accumulators_.pay_off(grid.volume(), arguments))
      sums_.emplace(kernel.accumulators_, arguments, workspace_->arguments);
    workspace_->arguments.back() = sums_ ? 1 : 0;
    const std::size_t lines = ceil_div(kernel.code_.scratch_bytes, sizeof(CacheLine));
    if (workspace_->scratch.size() < lines) workspace_->scratch.resize(lines);
  }
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker() {
    if (sums_) sums_->merge();
  }

  void run(u64 first, u64 end) {
    while (first < end) {
      const auto [x, y, z] = position_of(first, grid_);
      const u64 count = std::min({end - first, grid_.x - x, kernel_.longest_batch_});
      kernel_.code_.entry(workspace_->arguments.data(),
                          reinterpret_cast<std::byte*>(workspace_->scratch.data()), x,
                          static_cast<u32>(x + count), y, z, poll, this);
      if (interruption_) std::rethrow_exception(interruption_);
      first += count;
      interruption_point();
    }
  }

 private:
  /// No exception may pass through the kernel's code.
  static int poll(void* context) noexcept {
    auto& worker = *static_cast<Worker*>(context);
    if (worker.kernel_.may_wait_) std::this_thread::yield();  // The other block's thread may need this core.
    try {
      interruption_point();
    } catch (...) {
      worker.interruption_ = std::current_exception();
    }
    return worker.interruption_ ? 0 : 1;
  }

  const CompiledKernel& kernel_;
  const Dim3 grid_;
  const WorkspaceLoan workspace_;
  std::optional<PrivateSums> sums_;
  std::exception_ptr interruption_;
};

CompiledKernel::CompiledKernel(const driver::KernelSource& source, const std::string& object)
    : code_(object), accumulators_(source) {
  const ir::Program& program = *source.program;
  const ir::Nesting nesting(program);
  const std::vector<bool> is_read = codegen::llvm_ir::find_read_atomics(program);
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    const u32 storage = program.code[id].storage;
    const bool is_shared_by_blocks =
        storage != ir::log_storage && program.storages[storage].space == ir::Space::global;
    may_wait_ |= is_read[id] && is_shared_by_blocks && nesting.loop_around(id) != ir::none;
  }
  constexpr u64 instructions_in_batch = 1 << 22;
  longest_batch_ =
      may_wait_ ? 1 : ceil_div(instructions_in_batch, source.block.volume() * (program.code.size() + 1));
}

void CompiledKernel::run(Dim3 blocks, std::span<const driver::Argument> arguments) const {
  const u64 count = blocks.volume();
  if (count == 1 || worker_count() == 1) return Worker(*this, blocks, arguments).run(0, count);

  u64 done = 0;
  const double start = steady_seconds();
  double seconds = 0;
  if (!may_wait_ && static_cast<double>(count) * seconds_per_block_ < seconds_worth_sharing) {
    // The steps grow, so that a launch which takes longer than the last is soon shared after all.
    Worker worker(*this, blocks, arguments);
    while (done < count && seconds < 2 * seconds_worth_sharing) {
      const u64 end = std::min(count, 8 * done + 1);
      worker.run(std::exchange(done, end), end);
      seconds = steady_seconds() - start;
    }
  }
  if (done < count) {
    const auto tasks = static_cast<unsigned>(std::min<u64>(worker_count(), count - done));
    Batches batches(done, count, longest_batch_, may_wait_ ? 1 : tasks);
    parallel_for(tasks, [&](std::size_t task) {
      Worker worker(*this, blocks, arguments);
      const double joined = steady_seconds();
      u64 taken = 0;
      batches.take_each(task, [&](u64 first, u64 end) {
        worker.run(first, end);
        taken += end - first;
      });
      if (taken != 0)
        seconds_per_block_.store((steady_seconds() - joined) / static_cast<double>(taken),
                                 std::memory_order_relaxed);
    });
  } else {
    seconds_per_block_.store(seconds / static_cast<double>(count), std::memory_order_relaxed);
  }
}

}  // namespace anywarp::backends::cpu
