// An ending interpreter stops each daemon thread that asks for the GIL by unwinding its stack, which C++
// frames do not survive. Such a thread sleeps here instead, as it does by itself from Python 3.14.

#include "threads.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>

namespace binding {
namespace {

using namespace std::chrono_literals;

/// The thread that handles signals, and that ends the interpreter.
unsigned long main_thread = 0;
std::uint64_t forks_of_process = 0;
std::atomic<int> threads_without_gil = 0;
/// Null while this thread holds the GIL.
thread_local PyThreadState* saved_thread_state = nullptr;

template <class Enter>
auto unless_interpreter_ends(Enter enter) {
  try {
    return enter();
  } catch (...) {  // Python's C functions throw nothing but that unwinding.
    while (true) std::this_thread::sleep_for(1h);
  }
}

void release_gil() {
  ++threads_without_gil;
  saved_thread_state = PyEval_SaveThread();
}

void acquire_gil() {
  --threads_without_gil;
  unless_interpreter_ends([] { PyEval_RestoreThread(std::exchange(saved_thread_state, nullptr)); });
}

/// Runs after the interpreter has ended, and before drivers and BLAS destroy what daemon threads are using.
/// The wait has a limit, since a thread may be waiting for one that sleeps here.
void wait_for_daemon_threads() {
  const auto deadline = std::chrono::steady_clock::now() + 20s;
  while (threads_without_gil != 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
}

void adopt_forked_child() {
  main_thread = PyThread_get_thread_ident();
  threads_without_gil = saved_thread_state != nullptr ? 1 : 0;
  ++forks_of_process;
}

}  // namespace

void watch_process() {
  const nanobind::object thread = nanobind::module_::import_("threading").attr("main_thread")();
  main_thread = nanobind::cast<unsigned long>(thread.attr("ident"));
  pthread_atfork(nullptr, nullptr, adopt_forked_child);
  Py_AtExit(wait_for_daemon_threads);
}

WithoutGil::WithoutGil() : interrupts_(check_signals) { release_gil(); }

WithoutGil::~WithoutGil() { acquire_gil(); }

WithGil::WithGil() : was_released_(saved_thread_state != nullptr) {
  if (was_released_) acquire_gil();
}

WithGil::~WithGil() {
  if (was_released_) release_gil();
}

void check_signals() {
  if (PyThread_get_thread_ident() == main_thread) {
    const WithGil held;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  } else if (Py_IsInitialized() == 0) {
    throw std::runtime_error("the interpreter has ended");
  }
}

nanobind::object call_with_tuple(nanobind::handle function, const nanobind::tuple& arguments) {
  PyObject* result =
      unless_interpreter_ends([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

void StreamMutex::recover_from_fork() {
  if (forks_ == forks_of_process) return;
  forks_ = forks_of_process;
  std::construct_at(&mutex_);
}

void StreamMutex::lock() {
  if (mutex_.try_lock()) return;
  while (true) {
    // With no other thread left at work, a holder has gone to sleep in a callback, and will not wake.
    const bool is_alone = Py_IsInitialized() == 0 && threads_without_gil == 1;
    if (mutex_.try_lock_for(50ms)) return;
    if (is_alone)
      throw std::runtime_error("the interpreter has ended a daemon thread that was using this stream");
    check_signals();
  }
}

}  // namespace binding
