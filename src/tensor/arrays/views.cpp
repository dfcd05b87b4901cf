// Views with their axes moved, reversed or added.

#include <algorithm>
#include <numeric>

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp::np {

using namespace tensor;

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const std::vector<std::size_t> from = axes_in(source, x.rank());
  const std::vector<std::size_t> to = axes_in(destination, x.rank());
  if (from.size() != to.size())
    reject("moveaxis: there are {} axes to move, but {} destinations", from.size(), to.size());
  constexpr int vacant = -1;
  std::vector<int> order(x.rank(), vacant);
  for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = static_cast<int>(from[i]);
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::find(from, axis) == from.end())
      *std::ranges::find(order, vacant) = static_cast<int>(axis);
  }
  return np::transpose(x, order);
}

Tensor swapaxes(const Tensor& x, int first, int second) {
  std::vector<int> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  const std::size_t one = axis_in(first, x.rank());
  const std::size_t other = axis_in(second, x.rank());
  std::swap(order[one], order[other]);
  return np::transpose(x, order);
}

Tensor flip(const Tensor& x, const Axes& axes) {
  Tensor flipped = x;
  for (const std::size_t axis : axes_in(axes, x.rank())) flipped = slice_along(flipped, axis, {.step = -1});
  return flipped;
}

Tensor fliplr(const Tensor& x) {
  if (x.rank() < 2) reject("fliplr: expected two or more axes, but got shape {}", to_string(x.shape()));
  return flip(x, 1);
}

Tensor flipud(const Tensor& x) {
  if (x.rank() < 1) reject("flipud: expected an array with an axis");
  return flip(x, 0);
}

Tensor rot90(const Tensor& x, int turns, int from_axis, int to_axis) {
  if (axis_in(from_axis, x.rank()) == axis_in(to_axis, x.rank()))
    reject("rot90: expected two different axes");
  switch (turns & 3) {
    case 1: return swapaxes(flip(x, to_axis), from_axis, to_axis);
    case 2: return flip(x, {from_axis, to_axis});
    case 3: return flip(swapaxes(x, from_axis, to_axis), to_axis);
    default: return x;
  }
}

Tensor diagonal(const Tensor& x, i64 offset, int first_axis, int second_axis) {
  if (x.rank() < 2) reject("diagonal: expected two or more axes, but got shape {}", to_string(x.shape()));
  const std::vector<std::size_t> axes = axes_in({first_axis, second_axis}, x.rank());
  return diagonal_view(x, offset, axes[0], axes[1]).read_only();
}

Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes) {
  const std::size_t count = axes.chosen ? axes.chosen->size() : x.rank();
  if (window.rank() != count)
    reject("sliding_window_view: expected a length for each of {} axes, but got {}", count,
           to_string(window));
  if (x.rank() + count > max_rank) reject("sliding_window_view: an array has at most {} axes", max_rank);
  detail::TensorLayout layout = x.layout();
  Extents extents = extents_of(x.shape());
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t axis = axes.chosen ? axis_in((*axes.chosen)[i], x.rank()) : i;
    const auto length = static_cast<i64>(window[i]);
    if (length > extents[axis])
      reject("sliding_window_view: a window of {} does not fit an axis of {}", length, extents[axis]);
    extents[axis] -= length - 1;
    layout.strides[extents.size()] = layout.strides[axis];
    extents.push_back(length);
  }
  layout.shape = shape_from(extents);
  return x.relaid(layout).read_only();
}

Tensor atleast_1d(const Tensor& x) { return with_leading_axes(x, 1); }

Tensor atleast_2d(const Tensor& x) { return with_leading_axes(x, 2); }

Tensor atleast_3d(const Tensor& x) { return x.rank() >= 3 ? x : expand_dims(atleast_2d(x), -1); }

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast_shapes(shape, x.shape());
  std::vector<Tensor> views;
  for (const Tensor& x : tensors) views.push_back(broadcast_to(x, shape));
  return views;
}

}  // namespace anywarp::np
