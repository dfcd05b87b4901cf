// Each of the host's threads takes the next cluster and runs it to its end. Only when every thread's clusters
// are waiting for others does one start further clusters beside them, up to what the card would hold.

#include <cstring>
#include <thread>

#include "anywarp/interrupt.hpp"
#include "base/fail.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "sim/machine/cluster.hpp"

namespace anywarp::sim {
namespace {

constexpr std::size_t most_printed_bytes = 64 << 20;

Allocation allocate_or_fail(u64 bytes, std::string_view name) {
  Allocation memory = GlobalMemory::instance().allocate(bytes, name);
  if (!memory) fail(ErrorCode::out_of_memory, "the host has no memory left for a launch");
  return memory;
}

class Dispatcher {
 public:
  explicit Dispatcher(Grid& grid)
      : count(std::min(grid.plan.cluster_count().volume(),
                       grid.plan.sample_blocks != 0
                           ? ceil_div(grid.plan.sample_blocks, grid.plan.cluster_size().volume())
                           : ~u64{0})),
        grid_(grid) {
    const LaunchPlan& plan = grid.plan;
    const inspect::BlockNeeds needs{static_cast<unsigned>(plan.block.volume()), 0,
                                    plan.kernel.static_shared_bytes + plan.dynamic_shared_bytes};
    most_resident_ = u64{inspect::occupancy(plan.gpu, needs).blocks} * plan.gpu.multiprocessors /
                     plan.cluster_size().volume();
  }

  void work(Observers& observers) {
    std::vector<std::unique_ptr<Cluster>> running;
    std::unique_ptr<Cluster> spare;
    bool moving = false;
    const auto set_moving = [&](bool now) {
      moving_threads_ += static_cast<int>(now) - static_cast<int>(std::exchange(moving, now));
    };
    const auto admit = [&] {
      const u64 turn = running.empty() || resident_ < most_resident_ ? next_++ : count;
      if (turn >= count) return;
      ++resident_;
      set_moving(true);
      running.push_back(spare ? std::exchange(spare, nullptr) : std::make_unique<Cluster>(grid_, observers));
      running.back()->start(cluster_for(turn));
    };

    for (u64 steps_in_vain = 0; !grid_.stopped;) {
      if (running.empty()) admit();
      if (running.empty()) break;
      Block::Turn all;
      for (auto& cluster : running) {
        all += cluster->run();
        interruption_point();
        if (cluster->done()) spare = std::move(cluster);
      }
      resident_ -= std::erase(running, nullptr);
      set_moving(all.moved || running.empty());
      steps_in_vain = moving_threads_ != 0 ? 0 : steps_in_vain + all.steps * haste(running);
      if (steps_in_vain > grid_.plan.max_steps) running.front()->give_up_waiting();
      for (std::size_t more = steps_in_vain != 0 ? running.size() : 0; more > 0; --more) admit();
      if (!moving) std::this_thread::yield();
    }
    set_moving(false);
  }

  const u64 count;

 private:
  /// A loop that reads on through volatile memory may well end. One that reads the same place is given up
  /// sooner.
  static u64 haste(const std::vector<std::unique_ptr<Cluster>>& running) {
    return running.front()->repeated_polls >= 0 ? 16 : 1;
  }

  /// A sample has one cluster from each of equal stretches. It has the first and the last, where edges go
  /// wrong.
  u64 cluster_for(u64 turn) const {
    const u64 all = grid_.plan.cluster_count().volume();
    if (count == all || turn == 0) return turn;
    if (turn == count - 1) return all - 1;
    return turn * (all / count) + std::min(turn, all % count) + Hash().add(turn).value() % (all / count);
  }

  Grid& grid_;
  u64 most_resident_ = 0;
  std::atomic<u64> next_ = 0;
  std::atomic<u64> resident_ = 0;
  std::atomic<int> moving_threads_ = 0;
};

}  // namespace

Grid::Grid(const LaunchPlan& launched)
    : plan(launched),
      parameters(allocate_or_fail(plan.kernel.parameter_bytes, "the kernel's parameters")),
      workspace(plan.cooperative ? allocate_or_fail(8, "the grid's barrier") : nullptr),
      global(GlobalMemory::instance().snapshot()),
      shared(plan.kernel.shared) {
  shared.back().bytes = plan.dynamic_shared_bytes;
  const std::vector<Slot>& slots = plan.kernel.entry().parameters;
  for (std::size_t i = 0; i < slots.size(); ++i)
    std::memcpy(parameters.get() + slots[i].offset, plan.arguments[i], slots[i].bytes);
}

void Grid::print(u64 block, std::string_view text) {
  const std::lock_guard lock(mutex);
  printed_bytes += text.size();
  if (printed_bytes <= most_printed_bytes) printed[block] += text;
}

std::string find_bad_configuration(const LaunchPlan& plan) {
  const auto within = [](Dim3 size, Dim3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
  };
  const auto shown = [](Dim3 size) { return fmt::format("{} x {} x {}", size.x, size.y, size.z); };
  const u64 most_threads = std::min<u64>(plan.kernel.most_threads, 1024);
  if (!within(plan.block, {1024, 1024, 64}) || plan.block.volume() > most_threads)
    return fmt::format("expected a block of 1 to {} threads, at most 64 deep, but got {}", most_threads,
                       shown(plan.block));
  if (!within(plan.grid, {0x7FFFFFFF, 65535, 65535}))
    return fmt::format("expected a grid of 1 x 1 x 1 up to 2147483647 x 65535 x 65535 blocks, but got {}",
                       shown(plan.grid));
  if (plan.has_clusters() && plan.gpu.architecture < 90)
    return fmt::format("the {} has no clusters", plan.gpu.name);
  if (plan.kernel.needs_clusters && !plan.has_clusters()) return "it needs the size of its clusters";
  const Dim3 cluster = plan.cluster_size();
  if (cluster != plan.kernel.cluster.value_or(cluster))
    return fmt::format("its clusters have {} blocks, but the launch gives {}", shown(*plan.kernel.cluster),
                       shown(cluster));
  if (!within(cluster, plan.grid) || cluster.volume() > most_cluster_blocks ||
      plan.cluster_count().volume() * cluster.volume() != plan.grid.volume()) {
    return fmt::format("expected clusters of 1 to {} blocks that divide the grid of {}, but got {}",
                       most_cluster_blocks, shown(plan.grid), shown(cluster));
  }
  const std::size_t most_shared = plan.gpu.most_shared_bytes_of_a_block();
  if (plan.dynamic_shared_bytes > most_shared ||
      plan.kernel.static_shared_bytes + plan.dynamic_shared_bytes > most_shared) {
    return fmt::format(
        "a block of the {} has {} bytes of shared memory, but this takes {} and {} dynamic ones",
        plan.gpu.name, most_shared, plan.kernel.static_shared_bytes, plan.dynamic_shared_bytes);
  }
  return {};
}

Outcome run_grid(const LaunchPlan& plan) {
  if (const std::string fault = find_bad_configuration(plan); !fault.empty())
    reject("{}: {}", plan.kernel.name, fault);
  std::optional<InterruptCheck> interrupts;
  if (plan.check_interrupts != nullptr) interrupts.emplace(plan.check_interrupts);
  Grid grid(plan);
  Dispatcher dispatcher(grid);
  Outcome outcome{Counters(plan.kernel)};
  parallel_for(std::min<u64>(worker_count(), dispatcher.count), [&](std::size_t /*thread*/) {
    Observers observers{Counters(plan.kernel), Patterns(plan.kernel)};
    try {
      dispatcher.work(observers);
    } catch (const Halt&) {
      grid.stopped = true;
    } catch (...) {
      grid.stopped = true;
      throw;
    }
    for (u32 access = 0; access < plan.kernel.accesses; ++access)
      observers.counters.repeat(access, observers.patterns.habits[access].repeats);
    const std::lock_guard lock(grid.mutex);
    outcome.counters.add(observers.counters);
    outcome.faults.add(observers.faults);
  });
  for (const auto& [block, text] : grid.printed) outcome.printed += text;
  if (grid.printed_bytes > most_printed_bytes)
    warn(plan.kernel.name + " printed more than 64 MiB, and the rest is dropped");
  outcome.blocks_run = dispatcher.count * plan.cluster_size().volume();
  outcome.finished = !grid.stopped;
  return outcome;
}

}  // namespace anywarp::sim
