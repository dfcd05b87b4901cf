#pragma once

#include <cstddef>
#include <functional>

namespace anywarp {

/// Threads that `parallel_for` uses, the caller included: ANYWARP_THREADS, or one per usable core.
unsigned worker_count();

/// Runs `task(0)` to `task(count - 1)` on the process's thread pool and the calling thread, and
/// rethrows the first exception, after which later tasks may be left out. Tasks start in order, so a task may
/// wait for an earlier one. Several threads may call this at once.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& task);

/// For long work. It throws if this thread's `InterruptCheck` does, or if another task has failed, of its
/// job or of one around that.
void interruption_point();

/// `memmove`, on several cores if it is long: one alone cannot keep up with a GPU's link.
void copy_on_host(const std::byte* from, std::byte* to, std::size_t bytes);

}  // namespace anywarp
