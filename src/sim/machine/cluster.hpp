#pragma once

#include "sim/machine/block.hpp"
#include "sim/machine/cluster_barrier.hpp"

namespace anywarp::sim {

/// Blocks that run together on one of the host's threads, and reach each other's shared memory. In a launch
/// with no clusters, each block is one. It is used again for others.
class Cluster {
 public:
  Cluster(Grid& grid, Observers& observers);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster() = default;

  void start(u64 number);
  /// Lets the warps take turns for a while.
  Block::Turn run();
  bool done() const { return std::ranges::all_of(blocks, &Block::done); }
  /// For a cluster that polls, when nothing else is left to run.
  [[noreturn]] void give_up_waiting();

  /// Only in a launch that is checked.
  std::optional<Ordering> ordering;
  /// By their rank.
  std::deque<Block> blocks;
  ClusterBarrier barrier;
  /// The reads of memory that another cluster might change.
  u64 polls = 0;
  /// Those at the same address as before, less the others.
  i64 repeated_polls = 0;

 private:
  bool is_stalled() const;
  [[noreturn]] void halt_at(const std::function<bool(const Path&)>& prefers, FaultKind kind,
                            const std::string& message);
  [[noreturn]] void halt_at_stalls();

  const LaunchPlan& plan_;
  u64 steps_moving_ = 0;
  u32 stalled_rounds_ = 0;
};

}  // namespace anywarp::sim
