#pragma once

// The module `anywarp._core`: the library's untyped calls, one for one. NumPy's conventions are in the Python
// files.

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <anywarp/anywarp.hpp>

#include "threads.hpp"

namespace binding {

namespace nb = nanobind;
namespace aw = anywarp;
using namespace aw::detail;
using namespace nb::literals;
using aw::DType;
using Extent = std::array<std::uint64_t, 3>;

/// A stream that any Python thread may use.
struct Queue {
  explicit Queue(aw::Stream own) : stream(std::move(own)) {}

  aw::Stream stream;
  /// It is recursive, since a signal's handler may make calls.
  StreamMutex mutex;
};

/// Calls `work(stream)` without the GIL.
template <class Work>
auto run(Queue& queue, Work work) {
  queue.mutex.recover_from_fork();
  const WithoutGil released;
  const std::lock_guard lock(queue.mutex);
  return work(queue.stream);
}

/// An op as a function of a `Queue`.
template <class Result, class... Arguments>
auto queued(Result (*op)(aw::Stream&, Arguments...)) {
  return [op](Queue& queue, Arguments... arguments) {
    return run(queue, [&](aw::Stream& stream) { return op(stream, arguments...); });
  };
}

/// Each row along the last axis as a `T`.
template <class T>
aw::View<T> rows(const RawView& numbers) {
  const std::vector<Field> fields = [&] {
    std::vector<Field> all;
    for (std::uint32_t offset = 0; offset < sizeof(T); offset += numbers.width)
      all.push_back({numbers.dtype, offset});
    return all;
  }();
  return aw::View<T>(numbers.rows_as(fields, sizeof(T)));
}

inline std::vector<Node> nodes_of(const Pack& values) {
  std::vector<Node> nodes;
  for (const auto& value : values) nodes.push_back(value.node());
  return nodes;
}

void bind_runtime(nb::module_& module);
void bind_memory(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_arithmetic(nb::module_& module);
void bind_language(nb::module_& module);
void bind_tiles(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_geometry(nb::module_& module);
void bind_tensors(nb::module_& module);
void bind_tools(nb::module_& module);

}  // namespace binding
