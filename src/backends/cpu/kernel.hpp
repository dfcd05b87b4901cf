#pragma once

#include <array>
#include <atomic>
#include <vector>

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

/// Hands out blocks to threads. They are cut into stretches, each of which goes out in order. A thread starts
/// with the same stretch in every launch, so it tends to read what it last wrote, and then helps with the
/// others.
///
/// The first task goes through all stretches in order, so the lowest unfinished block never waits for a
/// thread.
class Batches {
 public:
  Batches(u64 first, u64 end, u64 longest, unsigned stretches = 1)
      : stretches_(stretches), longest_(longest) {
    for (unsigned left = stretches; Stretch & stretch : stretches_) {
      stretch.next = first;
      stretch.end = first += (end - first) / left--;
    }
  }

  /// Calls `run(first, end)` until no batch is left, for one task of a `parallel_for`. Batches shrink towards
  /// the end of a stretch, so that the threads finish together.
  template <class Run>
  void take_each(std::size_t task, Run run) {
    const std::size_t count = stretches_.size();
    const std::size_t home = task == 0 || count == 1 ? 0 : 1 + helper_number() % (count - 1);
    const u64 parts = 4 * ceil_div(worker_count(), count);
    for (std::size_t i = 0; i < count; ++i) {
      auto& [next, end] = stretches_[(home + i) % count];
      for (u64 seen = next; seen < end; seen = next) {
        const u64 length = std::clamp<u64>((end - seen) / parts, 1, longest_);
        const u64 first = next.fetch_add(length);
        if (first < end) run(first, std::min(first + length, end));
      }
    }
  }

 private:
  struct alignas(64) Stretch {
    std::atomic<u64> next;
    u64 end;
  };

  static unsigned helper_number() {
    static constinit std::atomic<unsigned> helpers = 0;
    thread_local const unsigned number = helpers++;
    return number;
  }

  std::vector<Stretch> stretches_;
  const u64 longest_;
};

}  // namespace anywarp::backends::cpu
