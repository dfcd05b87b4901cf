#include <pthread.h>

#include <atomic>
#include <thread>

#include "base/fail.hpp"
#include "base/fork.hpp"

namespace anywarp {
namespace {

constinit std::atomic<std::uint64_t> forks_so_far = 0;
constinit std::atomic<bool> has_started_driver = false;
constinit std::atomic<bool> has_lost_driver = false;
constinit std::mutex handlers_mutex;
constinit ForkHandler* first_handler = nullptr;

}  // namespace

struct ForkHandler::List {
  static void release_until(const ForkHandler* end) {
    for (const ForkHandler* handler = first_handler; handler != end; handler = handler->next_) {
      if (handler->steps_.release) handler->steps_.release();
    }
    handlers_mutex.unlock();
  }

  /// Letting go of all after a failure spares the mutexes a fixed order.
  static void prepare() {
    while (true) {
      handlers_mutex.lock();
      const ForkHandler* handler = first_handler;
      while (handler != nullptr && (!handler->steps_.try_hold || handler->steps_.try_hold()))
        handler = handler->next_;
      if (handler == nullptr) return;
      release_until(handler);
      std::this_thread::yield();
    }
  }

  static void in_child() {
    ++forks_so_far;
    has_lost_driver = has_started_driver.load();
    for (const ForkHandler* handler = first_handler; handler != nullptr; handler = handler->next_)
      handler->steps_.in_child();
    handlers_mutex.unlock();
  }

  static const int registered;
};

const int ForkHandler::List::registered = pthread_atfork(prepare, [] { release_until(nullptr); }, in_child);

ForkHandler::ForkHandler(Steps steps) : steps_(std::move(steps)) {
  const std::lock_guard lock(handlers_mutex);
  next_ = std::exchange(first_handler, this);
  if (next_ != nullptr) next_->previous_ = this;
}

ForkHandler::~ForkHandler() {
  const std::lock_guard lock(handlers_mutex);
  (previous_ != nullptr ? previous_->next_ : first_handler) = next_;
  if (next_ != nullptr) next_->previous_ = previous_;
}

std::uint64_t fork_generation() noexcept { return forks_so_far.load(std::memory_order_relaxed); }

void watch_for_fork() { has_started_driver = true; }

bool forked() noexcept { return has_lost_driver.load(std::memory_order_relaxed); }

void require_not_forked() {
  if (forked()) {
    fail(ErrorCode::no_device,
         "this process was forked after a driver had started, and drivers do not survive a fork: "
         "use the cpu device, fork first, or start a new program");
  }
}

void around_fork(void (*prepare)(), void (*finish)()) { pthread_atfork(prepare, finish, finish); }

}  // namespace anywarp
