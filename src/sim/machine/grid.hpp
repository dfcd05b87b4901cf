#pragma once

#include <atomic>

#include "sim/machine/global_memory.hpp"
#include "sim/machine/launch.hpp"
#include "sim/machine/patterns.hpp"

namespace anywarp::sim {

/// What the blocks of a launch share.
struct Grid {
  explicit Grid(const LaunchPlan& launched);

  /// Adds to what a block has printed.
  void print(u64 block, std::string_view text);

  const LaunchPlan& plan;
  Allocation parameters;
  /// Where cooperative groups keep their barrier.
  Allocation workspace;
  std::shared_ptr<const GlobalMemory::Snapshot> global;
  std::vector<Region> shared;

  std::atomic<bool> stopped = false;
  std::mutex mutex;
  std::map<u64, std::string> printed;
  std::size_t printed_bytes = 0;
};

/// What each of the host's threads keeps to itself.
struct Observers {
  Counters counters;
  Patterns patterns;
  Faults faults{};
};

}  // namespace anywarp::sim
