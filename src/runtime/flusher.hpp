#pragma once

#include <condition_variable>
#include <thread>
#include <vector>

#include "runtime/timeline.hpp"

namespace anywarp::runtime {

/// Lets calls in quick succession share a flush. If the host makes no more calls, a thread flushes what was
/// held, so queued work always runs.
class Flusher {
 public:
  /// Follows each call on a stream.
  void end_call(const std::shared_ptr<Timeline>& timeline);
  /// Flushes what is held, and holds nothing from now on. The caller's own code may then use the queues.
  void stop();
  bool stopped() const { return stopped_; }

 private:
  void release_held();
  void run(const std::stop_token& closing);

  std::atomic<bool> stopped_ = false;
  /// Held throughout a release, so that none is under way after `stop`.
  std::mutex releasing_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::vector<std::shared_ptr<Timeline>> held_;
  /// Started at the first hold.
  std::jthread thread_;
};

}  // namespace anywarp::runtime
