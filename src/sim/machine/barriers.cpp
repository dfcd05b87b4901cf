#include "sim/machine/barriers.hpp"

#include "base/fail.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {

void Barriers::start() {
  open_.clear();
  for (Trail& trail : trails_) trail.count = 0;
}

void Barriers::arrive(Warp& warp, const Arrival& arrival) {
  const u32 lane = std::countr_zero(warp.active);
  if (arrival.number >= 16)
    block_.halt(FaultKind::trap, warp, lane, fmt::format("there is no barrier {}", arrival.number));
  Barrier& barrier = open_.try_emplace(arrival.number, Barrier{arrival, warp.pc}).first->second;
  if (barrier.pc != warp.pc && arrival.threads == 0 && arrival.aligned) {
    block_.report(FaultKind::divergent_barrier, warp, lane, barrier.pc,
                  [] { return "the threads of a block wait at different barriers"; });
  }
  barrier.arrived[warp.index] |= warp.active;
  barrier.votes += std::popcount(arrival.votes);
  if (block_.ordering != nullptr && arrival.threads != 0) block_.ordering->release(warp.agent, barrier.clock);
  changed_ = true;
  if (!arrival.waits) return;
  barrier.waiting[warp.index] |= warp.active;
  warp.wait_at_barrier();
}

// A warp counts as 32 threads once all its live lanes are there.
bool Barriers::is_complete(const Barrier& barrier) const {
  u32 threads = 0;
  bool all_there = true;
  for (const Warp& warp : block_.warps) {
    const bool is_there = (warp.live & ~barrier.arrived[warp.index]) == 0;
    threads += is_there && barrier.arrived[warp.index] != 0 ? warp_size : 0;
    all_there &= is_there;
  }
  return barrier.first.threads == 0 ? all_there : threads >= barrier.first.threads;
}

// An early return is allowed. But a thread that ran code after the barrier, and then exited, went around it.
void Barriers::find_bypass(const Barrier& barrier) {
  for (const Warp& warp : block_.warps) {
    const Trail& trail = trails_[warp.index];
    for (const auto& [pc, lanes] : std::span(trail.steps).first(std::min(trail.count, trail.steps.size()))) {
      const Mask gone = lanes & ~warp.live;
      if (gone == 0) continue;
      const auto [known, is_new] = reaches_.try_emplace({barrier.pc, pc});
      if (is_new)
        known->second = can_reach(block_.kernel, barrier.pc, pc) && !can_reach(block_.kernel, pc, barrier.pc);
      if (!known->second) continue;
      block_.report({FaultKind::divergent_barrier, barrier.pc, pc}, warp.thread(std::countr_zero(gone)),
                    [] { return "some threads skip this barrier, and run the code after it"; });
    }
  }
}

void Barriers::release() {
  if (!std::exchange(changed_, false)) return;
  std::erase_if(open_, [&](const auto& entry) {
    const Barrier& barrier = entry.second;
    if (!is_complete(barrier)) return false;
    u32 arrived = 0;
    for (const Mask lanes : barrier.arrived) arrived += std::popcount(lanes);
    const bool holds =
        barrier.first.reduction == Reduction::all ? barrier.votes == arrived : barrier.votes != 0;
    const u64 result = barrier.first.reduction == Reduction::count ? barrier.votes : holds ? ~u64{0} : 0;
    if (barrier.first.threads == 0) {
      find_bypass(barrier);
      for (Trail& trail : trails_) trail.count = 0;
      if (block_.races) block_.races->meet_as_block();
      if (block_.async_races) block_.ordering->meet(block_.warps.front().agent, block_.warps.size());
    }
    for (Warp& warp : block_.warps) {
      const Mask lanes = barrier.waiting[warp.index];
      if (lanes == 0) continue;
      if (block_.ordering != nullptr) block_.ordering->acquire(warp.agent, barrier.clock);
      warp.leave_barrier([lanes](const Path& path) { return (path.lanes & lanes) != 0; }, result);
    }
    return true;
  });
}

}  // namespace anywarp::sim
