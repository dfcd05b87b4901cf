#pragma once

// Leaving and entering Python. Use these in place of nanobind's guards, which abort the process if the
// interpreter ends while a daemon thread is in a call.

#include <nanobind/nanobind.h>

#include <anywarp/interrupt.hpp>
#include <cstdint>
#include <mutex>

namespace binding {

/// Call once, as the module loads.
void watch_process();

/// Releases the GIL while it lives. Long work meanwhile ends with what a signal's handler raises, and in a
/// daemon thread it ends when the interpreter does.
class WithoutGil {
 public:
  WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  anywarp::InterruptCheck interrupts_;
};

/// Holds the GIL while it lives, within a `WithoutGil` of this thread or outside any.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  bool was_released_;
};

/// Throws if the work of a `WithoutGil` should end.
void check_signals();

nanobind::object call_with_tuple(nanobind::handle function, const nanobind::tuple& arguments);

/// Calls a Python function, with the GIL held.
template <class Result = nanobind::object, class... Arguments>
Result call_python(nanobind::handle function, const Arguments&... arguments) {
  return nanobind::cast<Result>(call_with_tuple(function, nanobind::make_tuple(arguments...)));
}

/// A recursive mutex whose wait Ctrl-C interrupts. Nobody waits for it while holding the GIL.
class StreamMutex {
 public:
  /// Call with the GIL before each `lock`. In a forked child, it drops the hold of a thread of the parent.
  void recover_from_fork();
  void lock();
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::recursive_timed_mutex mutex_;
  std::uint64_t forks_ = 0;
};

}  // namespace binding
