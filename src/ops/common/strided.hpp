#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

inline Passed<i64> size_argument(std::size_t size) { return {static_cast<i64>(size)}; }

/// `Strided` inside a kernel. The element at some coordinates is `origin` plus their products with `strides`.
struct StridedMemory {
  Any load(const Value<i64>& index) const { return memory.load(index)[0]; }
  void store(const Value<i64>& index, const Any& value) const { memory.store(index, {value}); }

  detail::Region memory;
  Value<i64> origin;
  std::vector<Value<i64>> strides;
};

/// A view of scalars with any strides, as the argument of a kernel that walks its axes by itself. Its type
/// and rank are compiled in, and so is whether its last axis is dense.
struct Strided {
  void key(Hash& hash) const { hash.add(view.dtype).add(view.shape.rank()).add(has_dense_rows(view)); }

  StridedMemory declare() const {
    StridedMemory declared{declare_buffer(view.dtype, writable), Passed<i64>{}.declare(), {}};
    while (declared.strides.size() < view.shape.rank()) declared.strides.push_back(Passed<i64>{}.declare());
    if (has_dense_rows(view)) declared.strides.back() = 1;
    return declared;
  }

  void bind(Bindings& bindings) const {
    bindings.push_back(runtime::LaunchArgument::of(view, writable));
    bindings.push_back({.value = (view.offset - bindings.back().extent.begin) / view.width});
    for (std::size_t axis = 0; axis < view.shape.rank(); ++axis)
      Passed<i64>{view.strides[axis] / static_cast<i64>(view.width)}.bind(bindings);
  }

  static bool has_dense_rows(const RawView& view) {
    const std::size_t last = view.shape.rank() - 1;
    return view.shape[last] == 1 || std::cmp_equal(view.strides[last], view.width);
  }

  const RawView& view;
  bool writable = false;
};

}  // namespace anywarp::ops
