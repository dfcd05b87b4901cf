#include "runtime/timeline.hpp"

#include <utility>

namespace anywarp::runtime {

void Timeline::flush_locked() {
  burst_ends_ = {};  // Whoever flushes is about to wait, so the device will be idle at the next call.
  queue_->flush();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

bool Timeline::flush_or_hold(bool may_hold) {
  const std::lock_guard lock(mutex_);
  may_hold = may_hold && queue_->flush_is_costly();
  if (may_hold && Clock::now() < burst_ends_) return !std::exchange(holding_, true);
  flush_locked();
  if (may_hold) burst_ends_ = Clock::now() + longest_hold;
  return false;
}

void Timeline::release() noexcept {
  const std::lock_guard lock(mutex_);
  holding_ = false;
  try {
    if (queue_) queue_->flush();
  } catch (...) {
    failure_ = std::current_exception();
  }
}

void Timeline::wait() {
  const u64 number = ++waits_begun_;
  if (const auto marker = record()) marker->wait();
  for (u64 known = waits_ended_; known < number && !waits_ended_.compare_exchange_weak(known, number);) {
  }
}

}  // namespace anywarp::runtime
