#pragma once

#include "anywarp/array.hpp"
#include "ops/common/launch.hpp"
#include "ops/elementwise/transform.hpp"

// Launches for ops whose element types are known beforehand, and whose threads each work on one item.

namespace anywarp::ops {

/// A contiguous view or a number, as an argument of `launch`.
template <class T>
Typed<T> for_kernel(const View<T>& view) {
  return {view.raw()};
}
template <Number T>
Passed<T> for_kernel(T number) {
  return {number};
}

struct Items {
  /// The kernel's name.
  const char* name;
  /// At most 2^32 - 2^16.
  std::size_t count;
  int block = 256;
  /// Whether few of a warp's lanes would have work at a time. The CPU then takes the items in scalar code.
  bool is_sparse = false;
};

template <class... Parameters>
using ItemWork = void (*)(Value<u32> item, Parameters...);

template <class... Parameters>
void item_kernel(ItemWork<Parameters...> work, Value<u32> count, Parameters... parameters) {
  const Value<u32> item = global_id();
  when(item < count, [&] { work(item, parameters...); });
}

/// A block has one thread, which takes a run of items.
template <class... Parameters>
void item_run_kernel(ItemWork<Parameters...> work, Value<u32> count, u32 run, Parameters... parameters) {
  const Value<u32> first = block_id() * run;
  for_range(first, min(first + run, count), [&](const Value<u32>& item) { work(item, parameters...); });
}

/// Runs `work(item, arguments...)` in a thread for each item. Its other parameters are as a `Kernel`'s: `In`
/// and `Out` take contiguous views, and `Value` takes a number.
template <class... Parameters>
void for_each_item(const Call& call, const Items& items, ItemWork<Parameters...> work,
                   const typename detail::Parameter<Parameters>::Host&... arguments) {
  if (items.count == 0) return;
  const Fixed<ItemWork<Parameters...>> function{work};
  const Passed<u32> count{static_cast<u32>(items.count)};
  if (items.is_sparse && call.runs_on_cores()) {
    const auto run = static_cast<u32>(items.block);
    return launch(call, {items.name, 1, ceil_div(items.count, run)}, item_run_kernel<Parameters...>, function,
                  count, Fixed<u32>{run}, for_kernel(arguments)...);
  }
  launch(call, each_element(call, items.name, items.count, items.block), item_kernel<Parameters...>, function,
         count, for_kernel(arguments)...);
}

template <class T>
View<T> scratch(const Call& call, const Shape& shape) {
  return Array<T>(call.stream, shape);
}

/// The view itself if it is contiguous, and otherwise a contiguous copy.
template <class T>
View<const T> contiguous(const Call& call, const View<const T>& view) {
  return View<const T>(make_contiguous(call, view.raw()));
}

}  // namespace anywarp::ops
