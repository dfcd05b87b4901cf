#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "sim/code/kernel.hpp"

namespace anywarp::sim {

/// It is freed with its last owner.
using Allocation = std::shared_ptr<std::byte>;

/// The process's simulated device memory. Its addresses are the host's, and kernels reach nothing else.
class GlobalMemory {
 public:
  /// The regions at one moment, in order. It keeps them from being freed.
  struct Snapshot {
    std::vector<Region> regions;
    std::vector<Allocation> owners;
  };

  static GlobalMemory& instance();

  /// Zeros, followed by a gap. Null if the host has no room. `name` must outlive it.
  Allocation allocate(u64 bytes, std::string_view name = {});
  /// Lets kernels reach the host's own memory, for as long as the result lives.
  Allocation expose(void* start, u64 bytes);

  /// Device-side `malloc` and `free`. The first gives zero, and the second false, if it fails.
  u64 allocate_on_heap(u64 bytes);
  bool free_on_heap(u64 address);

  std::optional<Region> find(u64 address) const;
  std::shared_ptr<const Snapshot> snapshot() const;

  /// Held for each atomic or volatile access, which makes those sequentially consistent.
  std::mutex strong_accesses;

 private:
  Allocation enrol(Region region, std::function<void()> release);

  mutable std::mutex mutex_;
  std::multimap<u64, std::pair<Region, std::weak_ptr<std::byte>>> regions_;
  std::map<u64, Allocation> heap_;
  u64 heap_bytes_ = 0;
};

/// The last that begins at or before the address, or else the first. `regions` is in order, and not empty.
const Region& nearest_region(std::span<const Region> regions, u64 address);

}  // namespace anywarp::sim
