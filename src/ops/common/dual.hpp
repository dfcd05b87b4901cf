#pragma once

#include <atomic>
#include <bit>
#include <cmath>

#include "anywarp/array.hpp"
#include "base/parallel.hpp"
#include "ops/common/host.hpp"
#include "ops/elementwise/transform.hpp"

// Work on one item, written once: as a template over a side, it is traced into a kernel or compiled for the
// host. The functions here are the kernel language's for plain values. Argument-dependent lookup finds the
// traced ones.

namespace anywarp::ops::dual {

struct Host {};
struct Kernel {};

template <class Side>
inline constexpr bool on_host = std::is_same_v<Side, Host>;

template <class T>
struct HostSpan {
  T* data;
  std::size_t count;

  std::size_t size() const { return count; }
  T& operator[](std::size_t index) const { return data[index]; }
  std::remove_const_t<T> load(std::size_t index) const { return data[index]; }
  void store(std::size_t index, const T& element) const { data[index] = element; }

  template <std::size_t N>
  auto load_vector(std::size_t index) const {
    std::array<std::remove_const_t<T>, N> values;
    std::memcpy(values.data(), data + index, sizeof values);
    return values;
  }
  template <std::size_t N>
  void store_vector(std::size_t index, const std::array<T, N>& values) const {
    std::memcpy(data + index, values.data(), sizeof values);
  }
};

/// An element, a scalar that may change in a branch or loop, and a view's memory.
template <class Side, class T>
using Val = std::conditional_t<on_host<Side>, T, Element<T>>;
template <class Side, class T>
using Mut = std::conditional_t<on_host<Side>, T, Var<T>>;
template <class Side, class T>
using Memory = std::conditional_t<on_host<Side>, HostSpan<T>, Span<T>>;

/// An array of the item's own, with any contents.
template <class Side, class T, std::size_t N>
struct Scratch : std::array<T, N> {};
template <class T, std::size_t N>
struct Scratch<Kernel, T, N> : Span<T> {
  Scratch() : Span<T>(Local<T>(N).region().trusted()) {}
};

/// A struct that may change in a branch or loop.
template <class Side, class T>
class MutStruct {
 public:
  explicit MutStruct(const T& first) : value_(first) {}
  const T& get() const { return value_; }
  void set(const T& value) { value_ = value; }

 private:
  T value_;
};

template <class T>
class MutStruct<Kernel, T> {
 public:
  explicit MutStruct(const Element<T>& first) : scalars_(detail::pack(first)) {}
  Element<T> get() const { return detail::unpack<Element<T>>(scalars_.get()); }
  void set(const Element<T>& value) { scalars_.set(detail::pack(value)); }

 private:
  PackVar scalars_;
};

template <class T>
concept Plain = std::is_arithmetic_v<T>;

struct HostBranch {
  bool taken;

  template <class Body>
  [[gnu::always_inline]] void otherwise(Body body) const {
    if (!taken) body();
  }
};

template <class Body>
[[gnu::always_inline]] inline HostBranch when(std::same_as<bool> auto condition, Body body) {
  if (condition) body();
  return {condition};
}

template <class Test, class Body>
[[gnu::always_inline]] inline void while_loop(Test test, Body body) {
  if constexpr (Plain<decltype(test())>) {
    while (test()) body();
  } else {
    anywarp::while_loop(test, body);
  }
}

/// Calls `body` with each number from 0 up to `count`.
template <class Count, class Body>
[[gnu::always_inline]] inline void repeat(const Count& count, Body body) {
  if constexpr (Plain<Count>) {
    for (Count i = 0; i < count; ++i) body(i);
  } else {
    for_range(Count(0), count, body);
  }
}

template <class T>
T select(std::same_as<bool> auto condition, const T& if_true, const std::type_identity_t<T>& if_false) {
  return condition ? if_true : if_false;
}

template <class T, Plain X>
T cast(X x) {
  return static_cast<T>(x);
}

template <class T, Plain X>
T bit_cast(X x) {
  return std::bit_cast<T>(x);
}

template <std::integral T>
T min(T a, T b) {
  return std::min(a, b);
}

template <std::integral T>
T max(T a, T b) {
  return std::max(a, b);
}

/// Of floats, as `fast::min` and `fast::max`.
inline float lesser(float a, float b) { return a < b ? a : b; }
inline float greater(float a, float b) { return a > b ? a : b; }
inline Value<float> lesser(const Value<float>& a, const Value<float>& b) { return fast::min(a, b); }
inline Value<float> greater(const Value<float>& a, const Value<float>& b) { return fast::max(a, b); }

/// Rounded twice, since not every processor has the instruction.
inline float fma(float a, float b, float c) { return a * b + c; }

using std::abs;
using std::copysign;
using std::isfinite;
using std::sqrt;

inline u32 atomic_exchange(u32& word, u32 value, AtomicOptions /*options*/) {
  return std::atomic_ref(word).exchange(value, std::memory_order_acq_rel);
}

/// Checked mode takes the kernel.
inline void check(std::same_as<bool> auto /*condition*/, std::string_view /*message*/) {}

template <class T>
Typed<T> for_kernel(const View<T>& view) {
  return {view.raw()};
}
template <Plain T>
Passed<T> for_kernel(T number) {
  return {number};
}

/// A struct of 32-bit numbers that is compiled in, and so is plain on both sides.
template <class T>
struct Settings : Fixed<T> {
  void key(Hash& hash) const { hash.add(std::bit_cast<std::array<u32, sizeof(T) / 4>>(this->value)); }
};

template <class T>
Settings<T> for_kernel(const Settings<T>& settings) {
  return settings;
}

template <class T>
T for_host(const Call& /*call*/, const Settings<T>& settings) {
  return settings.value;
}
template <class T>
HostSpan<T> for_host(const Call& call, const View<T>& view) {
  return {host_data<T>(call, view.raw()), view.size()};
}
template <Plain T>
T for_host(const Call& /*call*/, T number) {
  return number;
}

inline bool takes_host_side(const Call& call) { return call.runs_natively() && !call.device().checked; }

template <class Work, class... Parameters>
void item_kernel(Value<u32> count, Parameters... parameters) {
  const Value<u32> item = global_id();
  anywarp::when(item < count, [&] { Work::template run<Kernel>(item, parameters...); });
}

template <class Work, class... Arguments>
[[gnu::flatten]] void run_items(u32 begin, u32 end, Arguments... arguments) {
  for (u32 item = begin; item < end; ++item) Work::template run<Host>(item, arguments...);
}

struct Items {
  const char* name;
  std::size_t count;
  int block = 256;
  /// That a thread of the host takes at a time.
  u32 piece = 4096;
};

/// The kernel's side of `for_each_item`.
template <class Work, class... Arguments>
void launch_items(const Call& call, const Items& items, const Arguments&... arguments) {
  launch(call, each_element(call, items.name, items.count, items.block),
         item_kernel<Work, decltype(for_kernel(arguments).declare())...>,
         Passed<u32>{static_cast<u32>(items.count)}, for_kernel(arguments)...);
}

/// `run(begin, end, arguments...)` takes a piece of the items.
template <class Run, class... Arguments>
void share_on_host(const Call& call, const Items& items, Run run, const Arguments&... arguments) {
  call.on_host([=, count = static_cast<u32>(items.count), piece = items.piece](const Call& running) {
    const auto share_out = [&](const auto&... plain) {
      parallel_for(ceil_div(count, piece),
                   [&](u32 i) { run(i * piece, std::min(count, (i + 1) * piece), plain...); });
    };
    share_out(for_host(running, arguments)...);
  });
}

template <class Work, class Run, class... Arguments>
void share_items(const Call& call, const Items& items, Run run_on_host, const Arguments&... arguments) {
  if (items.count == 0) return;
  takes_host_side(call) ? share_on_host(call, items, run_on_host, arguments...)
                        : launch_items<Work>(call, items, arguments...);
}

/// Calls `Work::run<Side>(item, arguments...)` for up to 2^32 - 2^16 items. An argument is a contiguous view,
/// a number or `Settings`.
template <class Work, class... Arguments>
void for_each_item(const Call& call, const Items& items, const Arguments&... arguments) {
  share_items<Work>(call, items, [](auto... all) { run_items<Work>(all...); }, arguments...);
}

template <class T>
View<const T> read_only(const View<T>& view) {
  return view;
}

template <class T>
View<T> scratch(const Call& call, const Shape& shape) {
  return Array<T>(call.stream, shape);
}

/// The view, or a contiguous copy.
template <class T>
View<const T> contiguous(const Call& call, const View<const T>& view) {
  return View<const T>(make_contiguous(call, view.raw()));
}

}  // namespace anywarp::ops::dual
