#pragma once

#include <atomic>
#include <limits>
#include <memory>
#include <mutex>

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
    return queue_ ? queue_->record(false) : nullptr;
  }

  void wait() {
    const u64 number = ++waits_begun_;
    if (const auto marker = record()) marker->wait();
    for (u64 known = waits_ended_; known < number && !waits_ended_.compare_exchange_weak(known, number);) {
    }
  }

  /// Names the work queued so far. Telling that it has `passed` costs no driver call, and errs toward no.
  u64 now() const { return waits_begun_ + 1; }
  bool passed(u64 moment) const { return waits_ended_ >= moment; }
  bool closed() const { return passed(forever); }

  /// All work has run.
  void close() noexcept {
    const std::lock_guard lock(mutex_);
    queue_.reset();
    waits_ended_ = forever;
  }

 private:
  static constexpr u64 forever = std::numeric_limits<u64>::max();

  std::mutex mutex_;
  std::unique_ptr<driver::Queue> queue_;
  std::atomic<u64> waits_begun_ = 0;
  std::atomic<u64> waits_ended_ = 0;
};

}  // namespace anywarp::runtime
