#pragma once

#include <array>
#include <atomic>

#include "base/parallel.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::cpu {

/// Compiled, or prepared for the evaluator.
struct Kernel : driver::Kernel {
  /// Returns when all blocks have ended.
  virtual void run(Dim3 blocks, std::span<const driver::Argument> arguments) const = 0;
};

/// Of the block with this number, where x counts fastest.
inline std::array<u32, 3> position_of(u64 block, Dim3 grid) {
  if (block < grid.x) return {static_cast<u32>(block), 0, 0};
  const u64 row = block / grid.x;
  return {static_cast<u32>(block % grid.x), static_cast<u32>(row % grid.y), static_cast<u32>(row / grid.y)};
}

/// Hands out blocks to threads in order, so that the lowest unfinished block is always running.
class Batches {
 public:
  Batches(u64 first, u64 end, u64 longest) : next_(first), end_(end), longest_(longest) {}

  /// Calls `run(first, end)` until no batch is left. Batches shrink towards the end, so that the threads
  /// finish together.
  template <class Run>
  void take_each(Run run) {
    for (u64 seen = next_; seen < end_; seen = next_) {
      const u64 length = std::clamp<u64>((end_ - seen) / (u64{4} * worker_count()), 1, longest_);
      const u64 first = next_.fetch_add(length);
      if (first < end_) run(first, std::min(first + length, end_));
    }
  }

 private:
  std::atomic<u64> next_;
  const u64 end_;
  const u64 longest_;
};

}  // namespace anywarp::backends::cpu
