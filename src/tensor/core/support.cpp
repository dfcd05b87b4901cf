#include "tensor/support.hpp"

#include <algorithm>

namespace anywarp::tensor {

std::size_t axis_in(int axis, std::size_t rank) {
  const auto count = static_cast<int>(rank);
  if (axis < -count || axis >= count)
    refuse(Refusal::axis, "axis {} is out of bounds for an array with {} axes", axis, rank);
  return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
}

std::vector<std::size_t> axes_in(const np::Axes& axes, std::size_t rank) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < (axes.chosen ? axes.chosen->size() : rank); ++i) {
    const std::size_t axis = axes.chosen ? axis_in((*axes.chosen)[i], rank) : i;
    if (std::ranges::find(chosen, axis) != chosen.end()) reject("axis {} is repeated", axis);
    chosen.push_back(axis);
  }
  return chosen;
}

Shape shape_from(const np::Extents& extents) {
  return Shape(std::vector<std::size_t>(extents.begin(), extents.end()));
}

np::Extents extents_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

TensorLayout dense_layout(const Shape& shape, std::size_t element_bytes) {
  TensorLayout layout{shape};
  for (std::size_t axis = shape.rank(); axis-- > 0;
       element_bytes *= std::max<std::size_t>(shape.begin()[axis], 1))
    layout.strides[axis] = static_cast<i64>(element_bytes);
  return layout;
}

Tensor as_type(const Tensor& x, NumberType type) { return x.type() == type ? x : np::astype(x, type); }

Tensor flattened(const Tensor& x) { return x.rank() == 1 ? x : np::reshape(x, {static_cast<i64>(x.size())}); }

Tensor fitted_to(const Tensor& value, const Shape& shape) {
  Tensor fitted = value;
  while (fitted.rank() > shape.rank() && fitted.shape()[0] == 1) fitted = fitted(0);
  return np::broadcast_to(fitted, shape);
}

std::vector<Index> index_along(std::size_t axis, Index part) {
  std::vector<Index> index;
  index.reserve(axis + 1);
  while (index.size() < axis) index.emplace_back(Slice{});
  index.push_back(std::move(part));
  return index;
}

Tensor slice_along(const Tensor& x, std::size_t axis, const Slice& part) {
  return x.get(index_along(axis, part));
}

Tensor at_position(const Tensor& x, std::size_t axis, i64 position) {
  return x.get(index_along(axis, position));
}

Tensor positions_along(Stream& stream, const Shape& shape, std::size_t axis) {
  np::Extents extents(shape.rank(), 1);
  extents[axis] = static_cast<i64>(shape[axis]);
  return np::reshape(np::arange(stream, shape[axis]), extents);
}

Tensor first_of(const Tensor& x, std::size_t count) {
  Tensor first = x(Slice{0, static_cast<i64>(count)});
  if (count >= x.shape()[0] - x.shape()[0] / 8) return first;
  // The copy is made at once, or the pending graph would hold the rest.
  Tensor copy = np::copy(first);
  copy.raw();
  return copy;
}

}  // namespace anywarp::tensor
