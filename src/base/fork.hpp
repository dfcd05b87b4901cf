#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>

// A forked child has only the thread that forked. The cpu device works there, whatever the other threads were
// doing. No driver does.

namespace anywarp {

/// Differs between a process and each of its forked descendants.
std::uint64_t fork_generation() noexcept;

/// Call before starting a driver. A child that is forked afterwards counts as `forked`.
void watch_for_fork();
bool forked() noexcept;
/// Throws `ErrorCode::no_device` in such a child, where a driver call could hang.
void require_not_forked();

/// An object that a forked child inherits but never destroys, since it may be a driver's or in mid-change.
template <class T, class... Arguments>
std::shared_ptr<T> make_fork_safe(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [born = fork_generation()](T* object) {
            if (fork_generation() == born) delete object;
          }};
}

/// Takes part in each fork while it lives.
class ForkHandler {
 public:
  struct Steps {
    /// The fork waits until this succeeds for all handlers at once.
    std::function<bool()> try_hold{};
    /// Undoes `try_hold` in the parent.
    std::function<void()> release{};
    /// Runs in the child before `fork` returns there. It must not make or destroy a handler.
    std::function<void()> in_child{};
  };

  explicit ForkHandler(Steps steps);
  ForkHandler(const ForkHandler&) = delete;
  ForkHandler& operator=(const ForkHandler&) = delete;
  ~ForkHandler();

 private:
  struct List;

  Steps steps_;
  ForkHandler* previous_ = nullptr;
  ForkHandler* next_ = nullptr;
};

/// Gives an object its default value without reading or freeing the old one, which a thread that the child
/// lacks may have left half changed.
template <class... T>
void start_afresh(T&... objects) {
  (std::construct_at(&objects), ...);
}

/// A mutex that is held only briefly. A fork waits for it, so the child finds what it guards whole.
template <class Mutex = std::mutex>
class ShortMutex : public Mutex {
  ForkHandler handler_{{.try_hold = [this] { return this->try_lock(); },
                        .release = [this] { this->unlock(); },
                        .in_child = [this] { start_afresh<Mutex>(*this); }}};
};

/// A mutex that may be held for any time. A fork does not wait for it, and the child finds it unlocked.
class LongMutex : public std::mutex {
  ForkHandler handler_{{.in_child = [this] { start_afresh<std::mutex>(*this); }}};
};

/// Runs `prepare` before each fork, ahead of the handlers of all libraries that are loaded by now, and
/// `finish` after it in both processes.
void around_fork(void (*prepare)(), void (*finish)());

}  // namespace anywarp
