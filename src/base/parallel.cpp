#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <condition_variable>
#include <cstring>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "anywarp/interrupt.hpp"
#include "base/fail.hpp"
#include "base/fork.hpp"
#include "base/integer.hpp"
#include "base/system.hpp"

namespace anywarp {
namespace {

constexpr std::chrono::duration<double> between_checks{0.05};

struct Job;
thread_local const Job* running_job = nullptr;
thread_local InterruptCheck* interrupt_check = nullptr;

/// Ends a task of a job that has already failed.
struct Abandoned {};

struct Job {
  const std::function<void(std::size_t)>& task;
  std::size_t count;
  /// The job whose task started this one.
  const Job* parent = running_job;
  const int callers_core = current_core();
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed{};
  std::exception_ptr failure{};
  std::atomic<unsigned> helpers = 0;  // Changed under the pool's mutex.

  void work() {
    attempt([&] {
      for (std::size_t index = next++; index < count; index = next++) {
        task(index);
        interruption_point();
      }
    });
  }

  template <class Work>
  void attempt(Work part) {
    const Job* outer = std::exchange(running_job, this);
    try {
      part();
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
    running_job = outer;
  }
};

/// Whether `ready()` comes true within a moment. Threads try this before they sleep: waking a core can take
/// longer than a short job does, most of all in a virtual machine.
template <class Ready>
bool spin_until(Ready ready) {
  constexpr double moment = 300e-6;
  for (const double end = steady_seconds() + moment; !ready(); std::this_thread::yield()) {
    if (steady_seconds() > end) return false;
  }
  return true;
}

class ThreadPool {
 public:
  /// Never destroyed: its threads may serve the destructors of other static objects.
  static ThreadPool& of_this_process() {
    ThreadPool* known = current;
    if (known != nullptr) return *known;
    auto made = std::make_unique<ThreadPool>();
    if (!current.compare_exchange_strong(known, made.get())) return *known;
    ThreadPool* pool = made.release();
    for (unsigned i = 1; i < worker_count(); ++i) std::thread([pool] { pool->serve(); }).detach();
    return *pool;
  }

  void run(Job& job) {
    open(job);
    job.work();
    close(job);
    const auto all_left = [&] { return job.helpers == 0; };
    if (spin_until(all_left)) return;
    std::unique_lock lock(mutex_);
    while (!helper_left_.wait_for(lock, between_checks, all_left)) {
      lock.unlock();
      job.attempt(interruption_point);
      lock.lock();
    }
  }

 private:
  std::unique_lock<std::mutex> acquire() {
    std::unique_lock lock(mutex_, std::defer_lock);
    if (!spin_until([&] { return lock.try_lock(); })) lock.lock();
    return lock;
  }

  void open(Job& job) {
    std::unique_lock lock = acquire();
    jobs_.push_back(&job);
    has_jobs_ = true;
    lock.unlock();
    job_added_.notify_all();
  }

  /// No helper joins it afterwards. It gives the mutex, still held.
  std::unique_lock<std::mutex> close(Job& job) {
    std::unique_lock lock = acquire();
    std::erase(jobs_, &job);
    has_jobs_ = !jobs_.empty();
    return lock;
  }

  Job& join_next() {
    while (true) {
      const bool busy = spin_until([&] { return has_jobs_.load(); });
      std::unique_lock lock = acquire();
      if (!jobs_.empty()) {
        ++jobs_.front()->helpers;
        return *jobs_.front();
      }
      if (!busy) job_added_.wait(lock);
    }
  }

  [[noreturn]] void serve() {
    while (true) {
      Job& job = join_next();
      // The system wakes a helper on the caller's own core if the others look busy, as they do while a BLAS
      // spins.
      leave_core(job.callers_core);
      job.work();
      const std::unique_lock lock = close(job);
      if (--job.helpers == 0) helper_left_.notify_all();
    }
  }

  static inline constinit std::atomic<ThreadPool*> current = nullptr;
  /// A forked child has none of the threads, and starts its own.
  static inline const ForkHandler& forget_pool = *new ForkHandler({.in_child = [] { current = nullptr; }});

  std::mutex mutex_;
  std::condition_variable job_added_;
  std::condition_variable helper_left_;
  std::vector<Job*> jobs_;
  std::atomic<bool> has_jobs_ = false;  // For those that spin without the mutex.
};

unsigned configured_workers() {
  constexpr unsigned most = 1024;
  const std::string text = environment("ANYWARP_THREADS");
  if (text.empty()) return usable_cores();
  unsigned count = 0;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > most) {
    reject("ANYWARP_THREADS is '{}'; expected a number from 1 to {}", text, most);
  }
  return count;
}

}  // namespace

InterruptCheck::InterruptCheck(std::function<void()> check)
    : check_(std::move(check)), outer_(std::exchange(interrupt_check, this)), due_(0) {}

InterruptCheck::~InterruptCheck() { interrupt_check = outer_; }

void InterruptCheck::poll() {
  if (due_ == 0) due_ = steady_seconds() + between_checks.count();  // Most calls never come here.
  if (steady_seconds() < due_) return;
  check_();
  due_ = steady_seconds() + between_checks.count();
}

void interruption_point() {
  for (const Job* job = running_job; job != nullptr; job = job->parent) {
    if (job->failed.test()) throw Abandoned();
  }
  if (interrupt_check != nullptr) interrupt_check->poll();
}

unsigned worker_count() {
  static const unsigned count = configured_workers();
  return count;
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task) {
  Job job{.task = task, .count = count};
  if (count > 1 && worker_count() > 1) {
    ThreadPool::of_this_process().run(job);
  } else {
    job.work();
  }
  if (job.failure) std::rethrow_exception(job.failure);
}

void copy_on_host(const std::byte* from, std::byte* to, std::size_t bytes) {
  constexpr std::size_t least_piece = 256 << 10;
  constexpr std::size_t longest_piece = 64 << 20;  // An interruption waits for one.
  const bool apart = std::less_equal()(from + bytes, to) || std::less_equal()(to + bytes, from);
  const std::size_t cores = std::min<std::size_t>(bytes / least_piece, worker_count());
  if (!apart || (cores < 4 && bytes < 16 * least_piece)) return void(std::memmove(to, from, bytes));
  const std::size_t pieces = round_up(ceil_div(bytes, longest_piece), cores);
  parallel_for(pieces, [&](std::size_t i) {
    const std::size_t begin = bytes / pieces * i;
    std::memmove(to + begin, from + begin, i + 1 == pieces ? bytes - begin : bytes / pieces);
  });
}

}  // namespace anywarp
