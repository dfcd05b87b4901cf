#pragma once

#include "sim/observers/ordering.hpp"

namespace anywarp::sim {

class Cluster;

/// `barrier.cluster`. Threads that have exited count as having arrived.
class ClusterBarrier {
 public:
  explicit ClusterBarrier(Cluster& cluster) : cluster_(cluster) {}

  void start();
  /// These two are for the warp's active lanes. A relaxed arrival orders only what a fence came after.
  void arrive(Warp& warp, bool is_relaxed);
  void wait(Warp& warp);

  /// Whether the warp knows that a phase has ended, and so that all blocks have started.
  bool was_passed_by(const Warp& warp) const;
  /// All that came before the arrivals of the phases that have ended, whether they were relaxed or not.
  const Clock& reached() const { return ended_.reached; }

 private:
  struct WarpState {
    /// In the current phase.
    Mask arrived = 0;
    /// They have arrived, and have not yet passed a wait.
    Mask may_wait = 0;
  };

  struct Phase {
    Clock released;
    Clock reached;
  };

  void end_phase_if_complete();
  u32 agent() const;

  Cluster& cluster_;
  /// By `Warp::agent`.
  std::vector<WarpState> warps_;
  Phase current_;
  Phase ended_;
};

}  // namespace anywarp::sim
