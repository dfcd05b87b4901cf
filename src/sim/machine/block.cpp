#include "sim/machine/block.hpp"

#include "base/fail.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/cluster.hpp"

namespace anywarp::sim {

Block::Block(Grid& launched, Cluster& parent, u32 cluster_rank, Observers& observers)
    : grid(launched),
      cluster(parent),
      rank(cluster_rank),
      kernel(grid.plan.kernel),
      counters(observers.counters),
      patterns(observers.patterns),
      shared(grid.shared.back().begin + grid.shared.back().bytes),
      barriers(*this),
      ordering(cluster.ordering ? &*cluster.ordering : nullptr),
      faults_(observers.faults) {
  const u32 count = ceil_div(grid.plan.block.volume(), warp_size);
  warps.reserve(count);
  for (u32 index = 0; index < count; ++index) warps.emplace_back(*this, index, rank * count + index);
  if (ordering == nullptr) return;
  races.emplace(*this);
  if (kernel.is_asynchronous || grid.plan.cluster_size().volume() > 1) async_races.emplace(*this);
}

void Block::start(u64 block_number) {
  number = block_number;
  steps = 0;
  done_ = false;
  std::ranges::fill(shared, std::byte{0});
  for (Warp& warp : warps) warp.start();
  barriers.start();
  mbarriers.clear();
  acquired_maps.clear();
  if (kernel.is_asynchronous) async_work.assign(warps.size(), {});
  if (races) races->start();
  if (async_races) async_races->start();
}

Block::Turn Block::run_round() {
  constexpr u32 steps_of_a_warp = 2048;
  Turn round;
  if (done_) return round;
  for (Warp& warp : warps) {
    const Warp::Turn taken = warp.run(steps_of_a_warp);
    round += {taken.steps, taken.steps != 0 && !taken.polled};
    steps += taken.steps;
    barriers.release();
  }
  done_ = std::ranges::all_of(warps, [](const Warp& warp) { return warp.live == 0; });
  if (done_ && async_races) async_races->finish();
  return round;
}

std::string Block::describe_shared(u32 address) const {
  const Region& region = nearest_region(grid.shared, address);
  return fmt::format("byte {} of {}{}", address - region.begin, describe(region, Space::shared),
                     cluster.blocks.size() > 1 ? fmt::format(" in block {} of the cluster", rank) : "");
}

void Block::halt(FaultKind kind, const Warp& warp, u32 lane, const std::string& message) {
  report(kind, warp, lane, std::nullopt, [&] { return message; });
  throw Halt{};
}

}  // namespace anywarp::sim
