// Other views of a tensor's memory.

#include <fmt/ranges.h>

#include "tensor/graph/record.hpp"

namespace anywarp::np {
namespace {

using namespace tensor;

/// The layout of some of a tensor's axes, in their new order. `none` stands for a new axis of length one.
Tensor with_axes(const Tensor& x, std::span<const std::size_t> axes) {
  std::vector<std::size_t> extents;
  for (const std::size_t axis : axes) extents.push_back(axis == none ? 1 : x.shape()[axis]);
  TensorLayout layout{Shape(extents), {}, x.layout().offset};
  for (std::size_t i = 0; i < axes.size(); ++i)
    layout.strides[i] = axes[i] == none ? 0 : x.layout().strides[axes[i]];
  return x.relaid(layout);
}

Shape resolve_shape(const Tensor& x, Extents extents) {
  const auto refuse_shape = [&, given = extents] {
    reject("cannot reshape an array of shape {} into shape ({})", to_string(x.shape()),
           fmt::join(given, ", "));
  };
  const auto unknown = std::ranges::find(extents, -1);
  if (unknown != extents.end()) *unknown = 1;
  if (std::ranges::any_of(extents, [](i64 extent) { return extent < 0; })) refuse_shape();
  if (unknown != extents.end()) {
    const std::size_t rest = shape_from(extents).size();
    if (rest == 0) refuse_shape();
    *unknown = static_cast<i64>(x.size() / rest);
  }
  const Shape shape = shape_from(extents);
  if (shape.size() != x.size()) refuse_shape();
  return shape;
}

/// The new axes are taken from the innermost. Each must lie within a run of old axes that memory has as one.
std::optional<TensorLayout> reshaped_layout(const Tensor& x, const Shape& shape) {
  TensorLayout layout = dense_layout(shape, x.type().bytes());
  layout.offset = x.layout().offset;
  if (x.is_contiguous()) return layout;
  std::size_t old_axis = x.rank();
  std::size_t left = 1;
  i64 stride = 0;
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      const std::size_t extent = x.shape()[--old_axis];
      const i64 old_stride = x.layout().strides[old_axis];
      if (extent == 1) continue;
      if (left == 1) stride = old_stride;
      if (old_stride != stride * static_cast<i64>(left)) return std::nullopt;
      left *= extent;
    }
    layout.strides[axis] = stride;
    stride *= static_cast<i64>(shape[axis]);
    left /= shape[axis];
  }
  return layout;
}

Tensor part_of(const Tensor& x, std::size_t which) {
  TensorLayout layout = x.layout();
  layout.offset += static_cast<i64>(which * size_of(x.type().part));
  return {x.storage(), layout, x.type().part, x.is_writable()};
}

}  // namespace

Tensor reshape(const Tensor& x, const Extents& shape, std::optional<bool> copy) {
  const Shape wanted = resolve_shape(x, shape);
  if (const auto layout = copy != true ? reshaped_layout(x, wanted) : std::nullopt) return x.relaid(*layout);
  if (copy == false)
    reject("an array with these strides takes the shape {} only as a copy", to_string(wanted));
  return np::copy(x).relaid(dense_layout(wanted, x.type().bytes()));
}

Tensor transpose(const Tensor& x, const Axes& axes) {
  std::vector<std::size_t> order = axes_in(axes, x.rank());
  if (order.size() != x.rank()) reject("transpose: expected {} axes, but got {}", x.rank(), order.size());
  if (!axes.chosen) std::ranges::reverse(order);
  return with_axes(x, order);
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.rank() < 2) reject("expected matrices, but got shape {}", to_string(x.shape()));
  std::vector<std::size_t> order = axes_in({}, x.rank());
  std::swap(order[x.rank() - 2], order.back());
  return with_axes(x, order);
}

Shape broadcast_shapes(const Shape& first, const Shape& second) {
  if (first == second || second.rank() == 0) return first;
  if (first.rank() == 0) return second;
  const std::size_t rank = std::max(first.rank(), second.rank());
  std::array<std::size_t, max_rank> extents{};
  for (std::size_t back = 1; back <= rank; ++back) {
    const std::size_t a = back <= first.rank() ? first[first.rank() - back] : 1;
    const std::size_t b = back <= second.rank() ? second[second.rank() - back] : 1;
    if (a != b && a != 1 && b != 1)
      reject("the shapes {} and {} do not broadcast", to_string(first), to_string(second));
    extents[rank - back] = a == 1 ? b : a;
  }
  return Shape(std::span(extents).first(rank));
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (broadcast_shapes(x.shape(), shape) != shape)
    reject("the shape {} does not broadcast to {}", to_string(x.shape()), to_string(shape));
  TensorLayout layout{shape, {}, x.layout().offset};
  std::copy_n(Source(x, shape).input.at.strides.begin(), max_rank, layout.strides.begin());
  return {x.storage(), layout, x.type(), x.is_writable() && shape.size() == x.size()};
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  if (!axes.chosen) refuse(Refusal::type, "expand_dims: expected an axis");
  std::vector<std::size_t> order(x.rank() + axes.chosen->size());
  for (const std::size_t axis : axes_in(axes, order.size())) order[axis] = none;
  std::size_t next = 0;
  for (std::size_t& axis : order) axis = axis == none ? none : next++;
  return with_axes(x, order);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  std::vector<std::size_t> kept = axes_in({}, x.rank());
  for (const std::size_t axis : axes_in(axes, x.rank())) {
    if (x.shape()[axis] == 1) {
      std::erase(kept, axis);
    } else if (axes.chosen) {
      reject("squeeze: axis {} has length {}, and not 1", axis, x.shape()[axis]);
    }
  }
  return with_axes(x, kept);
}

Tensor real(const Tensor& x) { return part_of(x, 0); }

Tensor imag(const Tensor& x) {
  if (x.type().is_complex) return part_of(x, 1);
  Stream stream = x.stream();
  return zeros(stream, x.shape(), x.type()).read_only();
}

Tensor view_as(const Tensor& x, NumberType type) {
  TensorLayout layout = x.layout();
  const std::size_t width = x.type().bytes();
  if (type.bytes() != width) {
    const std::size_t last = x.rank() - 1;
    if (x.rank() == 0 ||
        (x.shape()[last] != 1 && x.size() != 0 && layout.strides[last] != static_cast<i64>(width)) ||
        x.shape()[last] * width % type.bytes() != 0)
      reject("view: from {} to {}, the last axis must be contiguous, and a whole number of elements",
             name_of(x.type()), name_of(type));
    Extents extents = extents_of(x.shape());
    extents[last] = static_cast<i64>(x.shape()[last] * width / type.bytes());
    layout.shape = shape_from(extents);
    layout.strides[last] = static_cast<i64>(type.bytes());
  }
  const auto& buffer = x.storage()->buffer;
  u64 bits = static_cast<u64>(layout.offset) + (x.storage()->is_foreign() ? buffer->address() : 0);
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    bits |= layout.shape[axis] > 1 ? static_cast<u64>(layout.strides[axis]) : 0;
  if (bits % size_of(type.part) != 0) reject("view: these elements are not aligned for {}", name_of(type));
  return {x.storage(), layout, type, x.is_writable()};
}

}  // namespace anywarp::np
