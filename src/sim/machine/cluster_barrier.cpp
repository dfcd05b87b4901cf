#include "sim/machine/cluster_barrier.hpp"

#include "sim/machine/cluster.hpp"

namespace anywarp::sim {

void ClusterBarrier::start() {
  warps_.assign(cluster_.blocks.size() * cluster_.blocks.front().warps.size(), {});
  current_ = ended_ = {};
}

void ClusterBarrier::arrive(Warp& warp, bool is_relaxed) {
  warps_[warp.agent].arrived |= warp.active;
  warps_[warp.agent].may_wait |= warp.active;
  warp.note_change();
  if (Ordering* ordering = warp.block.ordering) {
    ordering->release(warp.agent, current_.reached);
    ordering->release_fenced(warp.agent, current_.released);
    if (!is_relaxed) ordering->release(warp.agent, current_.released);
  }
  end_phase_if_complete();
}

void ClusterBarrier::wait(Warp& warp) {
  WarpState& state = warps_[warp.agent];
  if ((warp.active & ~state.may_wait) != 0)
    return warp.retry([] { return "the cluster's barrier, at which it has not arrived itself"; });
  if ((warp.active & state.arrived) != 0) end_phase_if_complete();
  if ((warp.active & state.arrived) != 0) return warp.retry([] { return "the cluster's barrier"; });
  state.may_wait &= ~warp.active;
  if (Ordering* ordering = warp.block.ordering) ordering->acquire(warp.agent, ended_.released);
}

void ClusterBarrier::end_phase_if_complete() {
  for (const Block& block : cluster_.blocks) {
    for (const Warp& warp : block.warps) {
      if ((warp.live & ~warps_[warp.agent].arrived) != 0) return;
    }
  }
  for (WarpState& state : warps_) state.arrived = 0;
  if (cluster_.ordering) current_.released.advance(agent(), cluster_.ordering->tick());
  ended_ = current_;
}

bool ClusterBarrier::was_passed_by(const Warp& warp) const {
  return cluster_.ordering->precedes(agent(), cluster_.ordering->started(), warp.agent);
}

u32 ClusterBarrier::agent() const { return cluster_.ordering->agent(Ordering::Queue::cluster_barrier, 0, 0); }

}  // namespace anywarp::sim
