#pragma once

#include "sim/code/kernel.hpp"

namespace anywarp::sim {

/// What is known to have happened. An agent is a warp of the cluster, or a queue of asynchronous operations.
class Clock {
 public:
  /// Whether what the agent did at that time has ended.
  bool has_ended(u32 agent, u32 time) const { return agent < times_.size() && time < times_[agent].ended; }
  /// Whether a `fence.proxy.async` has shown it to TMA and wgmma too.
  bool is_fenced(u32 agent, u32 time) const { return agent < times_.size() && time < times_[agent].fenced; }

  /// Notes that all which the agent did before that time has ended.
  void advance(u32 agent, u32 time);
  void join(const Clock& other);
  /// Marks as fenced all that has ended, and what the fencing warp did before that time.
  void fence_proxy(u32 warp, u32 time);

 private:
  struct Times {
    u32 ended = 0;
    u32 fenced = 0;
  };

  std::vector<Times> times_;
};

/// The order that barriers, fences and waits give to the work of a cluster, as a vector clock for each warp.
/// Its functions take a warp by its `Warp::agent`.
class Ordering {
 public:
  /// The agents that are not warps. What a TMA load writes belongs to its mbarrier.
  enum class Queue : u8 { cp_async, bulk_store, wgmma, mbarrier, cluster_barrier };

  explicit Ordering(u32 warps) : known_(warps), fenced_(warps) {}

  /// Time goes on from one cluster to the next, so records need no clearing, unless `now()` is 1 again.
  void start();
  u32 started() const { return started_; }
  u32 now() const { return time_; }
  /// Gives a time that is later than all so far.
  u32 tick() { return ++time_; }

  /// The agent of the queue that `index` names in the block of that rank.
  u32 agent(Queue queue, u32 rank, u32 index);
  Clock& known_to(u32 warp) { return known_[warp]; }
  /// Whether the warp itself did it, or knows that it has ended.
  bool precedes(u32 agent, u32 time, u32 warp) const {
    return agent == warp || known_[warp].has_ended(agent, time);
  }

  /// Adds all that the warp has done and knows to a barrier's clock.
  void release(u32 warp, Clock& to);
  /// Adds only what came before the warp's last fence, as a relaxed operation does.
  void release_fenced(u32 warp, Clock& to) const { to.join(fenced_[warp]); }
  void acquire(u32 warp, const Clock& from) { known_[warp].join(from); }
  void fence(u32 warp) { release(warp, fenced_[warp]); }
  void fence_proxy(u32 warp) { known_[warp].fence_proxy(warp, tick()); }
  /// Each of the `count` warps from `first` on learns all that the others have done and know.
  void meet(u32 first, u32 count);

  /// What fences have published through atomics and volatile stores.
  Clock published;

 private:
  u32 time_ = 1;
  u32 started_ = 1;
  std::vector<Clock> known_;
  std::vector<Clock> fenced_;
  std::map<std::tuple<Queue, u32, u32>, u32> queues_;
};

}  // namespace anywarp::sim
