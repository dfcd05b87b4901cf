#include "runtime/flusher.hpp"

#include <utility>

namespace anywarp::runtime {

void Flusher::end_call(const std::shared_ptr<Timeline>& timeline) {
  if (!timeline->flush_or_hold(!stopped_)) return;
  const std::lock_guard lock(mutex_);
  if (stopped_) return timeline->release();
  held_.push_back(timeline);
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& closing) { run(closing); });
  wake_.notify_one();
}

void Flusher::stop() {
  stopped_ = true;
  release_held();
}

void Flusher::release_held() {
  const std::lock_guard releasing(releasing_);
  std::unique_lock lock(mutex_);
  const auto held = std::exchange(held_, {});
  lock.unlock();
  for (const auto& timeline : held) timeline->release();
}

void Flusher::run(const std::stop_token& closing) {
  for (std::unique_lock lock(mutex_); wake_.wait(lock, closing, [&] { return !held_.empty(); });
       lock.lock()) {
    lock.unlock();
    std::this_thread::sleep_for(Timeline::longest_hold);
    release_held();
  }
}

}  // namespace anywarp::runtime
