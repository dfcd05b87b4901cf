#pragma once

#include "sim/code/kernel.hpp"
#include "sim/observers/counters.hpp"
#include "sim/observers/faults.hpp"

namespace anywarp::sim {

/// Of a thread in its block, or of a block in its grid.
inline Dim3 coordinates(u64 number, Dim3 size) {
  return {number % size.x, number / size.x % size.y, number / size.x / size.y};
}

struct LaunchPlan {
  const Kernel& kernel;
  const inspect::Gpu& gpu;
  Dim3 grid;
  Dim3 block;
  std::size_t dynamic_shared_bytes = 0;
  /// A pointer to each parameter's value.
  const void* const* arguments = nullptr;
  /// Its blocks may synchronise as a grid.
  bool cooperative = false;
  /// The caller's `interruption_point`. This library has a copy of its own, which knows no check of theirs.
  void (*check_interrupts)() = nullptr;
  /// The size of a cluster, if the launch gives one.
  std::optional<Dim3> cluster{};
  /// Whether to count.
  bool observed = false;
  /// Whether to look for races and unwritten reads.
  bool checked = false;
  u64 sample_blocks = 0;
  u64 max_steps = 0;

  bool has_clusters() const { return cluster || kernel.cluster; }
  Dim3 cluster_size() const { return cluster.value_or(kernel.cluster.value_or(1)); }
  Dim3 cluster_count() const {
    const Dim3 size = cluster_size();
    return {grid.x / size.x, grid.y / size.y, grid.z / size.z};
  }
};

struct Outcome {
  Counters counters;
  Faults faults{};
  /// What the kernel printed, in the order of its blocks.
  std::string printed{};
  u64 blocks_run = 0;
  /// False if a fault ended it early.
  bool finished = true;
};

/// Why that card would refuse the launch, or nothing.
std::string find_bad_configuration(const LaunchPlan& plan);

/// Spreads the blocks over the host's threads, and returns when all have run.
Outcome run_grid(const LaunchPlan& plan);

}  // namespace anywarp::sim
