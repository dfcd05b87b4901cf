#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>

#include "base/fork.hpp"
#include "driver/driver.hpp"

namespace anywarp::runtime {

/// A stream's queue, as the memory that it used remembers it. Any thread may call it, and it outlives the
/// stream.
class Timeline {
 public:
  explicit Timeline(std::unique_ptr<driver::Queue> queue) : queue_(std::move(queue)) {}

  /// Only the stream itself calls this, so the queue exists.
  template <class Command>
  auto submit(Command command) {
    const std::lock_guard lock(mutex_);
    return command(*queue_);
  }

  /// Null once the stream has gone.
  std::shared_ptr<driver::Marker> record() {
    const std::lock_guard lock(mutex_);
    if (!queue_) return nullptr;
    auto marker = queue_->record(false);
    flush_locked();
    return marker;
  }
  /// For another stream, which this one's failure must not reach. Null if there is nothing left to wait for.
  std::shared_ptr<driver::Marker> record_quietly() noexcept;

  /// Hands the work so far to the device.
  void flush() {
    const std::lock_guard lock(mutex_);
    if (queue_) flush_locked();
  }

  /// How long work may wait for more, where a flush is costly.
  static constexpr std::chrono::microseconds longest_hold{100};

  /// Ends a call. Its work is flushed, unless it may be held and follows another flush closely. True if a
  /// hold begins, which the caller must end with `release`.
  bool flush_or_hold(bool may_hold);
  void release() noexcept;

  /// Even if it throws, the work so far no longer runs, so its memory may go. It also throws what `release`
  /// and the quiet calls have kept.
  void wait();
  void wait_quietly() noexcept;

  /// Names the work queued so far. Telling that it has `passed` costs no driver call, and errs toward no.
  u64 now() const { return waits_begun_ + 1; }
  bool passed(u64 moment) const { return waits_ended_ >= moment; }
  bool closed() const { return passed(forever); }

  /// After a wait.
  void close() noexcept {
    const std::lock_guard lock(mutex_);
    queue_.reset();
    waits_ended_ = forever;
  }

 private:
  static constexpr u64 forever = std::numeric_limits<u64>::max();

  using Clock = std::chrono::steady_clock;

  void flush_locked();
  /// From a handler.
  void keep_failure_locked() noexcept;

  LongMutex mutex_;
  std::unique_ptr<driver::Queue> queue_;
  /// Calls before this time are held.
  Clock::time_point burst_ends_;
  bool holding_ = false;
  std::exception_ptr failure_;
  std::atomic<u64> waits_begun_ = 0;
  std::atomic<u64> waits_ended_ = 0;
};

/// A static stream is destroyed after its driver's own statics, too late for queued work. So the thread
/// that loaded the library, as a rule the main one, waits at its end for every timeline that is passed here.
void wait_at_exit(const std::shared_ptr<Timeline>& timeline);

}  // namespace anywarp::runtime
