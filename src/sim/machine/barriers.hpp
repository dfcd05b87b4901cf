#pragma once

#include "sim/machine/warp.hpp"
#include "sim/observers/ordering.hpp"

namespace anywarp::sim {

/// A block's sixteen barriers. Threads that have exited count as having arrived.
class Barriers {
 public:
  enum class Reduction : u8 { none, count, all, any };

  struct Arrival {
    u32 number;
    /// Zero for the whole block.
    u32 threads;
    bool waits;
    /// Every thread must be at this very instruction, as for `__syncthreads`.
    bool aligned;
    Reduction reduction;
    /// The active lanes whose predicate is true.
    Mask votes;
  };

  explicit Barriers(Block& block) : block_(block) {}

  void start();
  /// For the warp's active lanes.
  void arrive(Warp& warp, const Arrival& arrival);
  void note_exit() { changed_ = true; }
  /// The active lanes change memory, or take a branch.
  void note_step(const Warp& warp) {
    Trail& trail = trails_[warp.index];
    trail.steps[trail.count++ % trail.steps.size()] = {warp.pc, warp.active};
  }
  /// Lets the threads of each complete barrier go on. No warp may be running.
  void release();

 private:
  struct Barrier {
    Arrival first{};
    u32 pc = 0;
    /// For each warp.
    Lanes<Mask> arrived{};
    Lanes<Mask> waiting{};
    u32 votes = 0;
    Clock clock{};
  };

  /// A warp's latest steps since the block last met, as instructions and lanes.
  struct Trail {
    std::array<std::pair<u32, Mask>, 8> steps{};
    std::size_t count = 0;
  };

  bool is_complete(const Barrier& barrier) const;
  void find_bypass(const Barrier& barrier);

  Block& block_;
  std::map<u32, Barrier> open_;
  bool changed_ = false;
  Lanes<Trail> trails_;
  std::map<std::pair<u32, u32>, bool> reaches_;
};

}  // namespace anywarp::sim
