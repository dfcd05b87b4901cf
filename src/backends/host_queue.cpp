#include "backends/host_queue.hpp"

#include <atomic>
#include <chrono>

#include "base/parallel.hpp"

namespace anywarp::backends {

struct HostQueue::Failure {
  explicit Failure(Error what) : error(std::move(what)) {}

  void report() {
    if (!thrown.exchange(true)) throw Error(error);
  }

  Error error;
  std::atomic<bool> thrown = false;
};

struct HostQueue::Marker : driver::Marker {
  explicit Marker(std::shared_ptr<Failure> before) : failure(std::move(before)) {}

  bool reached() const override { return true; }
  void wait() const override {}
  void report_fault() const override {
    if (failure) failure->report();
  }
  double seconds_since(const driver::Marker& start) const override {
    return std::chrono::duration<double>(time - static_cast<const Marker&>(start).time).count();
  }

  std::shared_ptr<Failure> failure;
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

void HostQueue::copy(driver::Location source, driver::Location destination, std::size_t bytes) {
  copy_on_host(source.memory->host + source.offset, destination.memory->host + destination.offset, bytes);
}

void HostQueue::fill(driver::Location destination, std::size_t bytes, u32 word) {
  constexpr std::size_t piece = 4 << 20;
  u32* words = reinterpret_cast<u32*>(destination.memory->host + destination.offset);
  const std::size_t count = bytes / 4;
  parallel_for(ceil_div(count, piece), [&](std::size_t i) {
    std::fill_n(words + i * piece, std::min(piece, count - i * piece), word);
  });
}

std::shared_ptr<driver::Marker> HostQueue::record(bool /*timed*/) {
  return std::make_shared<Marker>(failure_);
}

void HostQueue::report_fault() const {
  if (failure_) failure_->report();
}

void HostQueue::fail_later(const Error& error) {
  if (!failure_ || failure_->thrown) failure_ = std::make_shared<Failure>(error);
}

}  // namespace anywarp::backends
