#include "runtime/timeline.hpp"

#include <utility>
#include <vector>

#include "base/fail.hpp"

namespace anywarp::runtime {
namespace {

struct LiveTimelines {
  static LiveTimelines& all() {
    static LiveTimelines& live = *new LiveTimelines;
    return live;
  }

  ShortMutex<> mutex;
  std::vector<std::weak_ptr<Timeline>> timelines;
};

/// The exiting thread's thread-local objects go before any static one.
struct ExitGuard {
  ~ExitGuard() {
    if (forked()) return;
    std::unique_lock lock(LiveTimelines::all().mutex);
    const auto timelines = LiveTimelines::all().timelines;
    lock.unlock();
    for (const auto& known : timelines) {
      try {
        if (const auto timeline = known.lock()) timeline->wait();
      } catch (const std::exception& error) {
        warn(error.what());
      }
    }
  }
};

[[maybe_unused]] const bool main_thread_guarded = [] {
  thread_local const ExitGuard guard;
  return true;
}();

}  // namespace

void wait_at_exit(const std::shared_ptr<Timeline>& timeline) {
  LiveTimelines& live = LiveTimelines::all();
  const std::lock_guard lock(live.mutex);
  std::erase_if(live.timelines, [](const auto& known) { return known.expired(); });
  live.timelines.push_back(timeline);
}

void Timeline::flush_locked() {
  burst_ends_ = {};  // Whoever flushes is about to wait, so the device will be idle at the next call.
  queue_->flush();
}

void Timeline::keep_failure_locked() noexcept {
  if (!failure_) failure_ = std::current_exception();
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
    keep_failure_locked();
  }
}

std::shared_ptr<driver::Marker> Timeline::record_quietly() noexcept {
  try {
    return record();
  } catch (...) {
    wait_quietly();
    return nullptr;
  }
}

void Timeline::wait_quietly() noexcept {
  const u64 number = ++waits_begun_;
  try {
    if (const auto marker = record()) marker->wait();
  } catch (...) {
    const std::lock_guard lock(mutex_);
    if (queue_) queue_->finish();
    keep_failure_locked();
  }
  for (u64 known = waits_ended_; known < number && !waits_ended_.compare_exchange_weak(known, number);) {
  }
}

void Timeline::wait() {
  wait_quietly();
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

}  // namespace anywarp::runtime
