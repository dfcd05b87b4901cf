#include "sim/observers/ordering.hpp"

namespace anywarp::sim {

void Clock::advance(u32 agent, u32 time) {
  if (agent >= times_.size()) times_.resize(agent + 1);
  times_[agent].ended = std::max(times_[agent].ended, time);
}

void Clock::join(const Clock& other) {
  if (other.times_.size() > times_.size()) times_.resize(other.times_.size());
  for (std::size_t i = 0; i < other.times_.size(); ++i) {
    times_[i].ended = std::max(times_[i].ended, other.times_[i].ended);
    times_[i].fenced = std::max(times_[i].fenced, other.times_[i].fenced);
  }
}

void Clock::fence_proxy(u32 warp, u32 time) {
  advance(warp, 0);
  for (Times& times : times_) times.fenced = std::max(times.fenced, times.ended);
  times_[warp].fenced = time;
}

void Ordering::start() {
  if (time_ > 1U << 31) *this = Ordering(known_.size());
  started_ = time_;
}

u32 Ordering::agent(Queue queue, u32 rank, u32 index) {
  return queues_.try_emplace({queue, rank, index}, known_.size() + queues_.size()).first->second;
}

void Ordering::release(u32 warp, Clock& to) {
  to.join(known_[warp]);
  to.advance(warp, tick());
}

void Ordering::meet(u32 first, u32 count) {
  Clock common;
  for (u32 warp = first; warp < first + count; ++warp) release(warp, common);
  std::fill_n(known_.begin() + first, count, common);
}

}  // namespace anywarp::sim
