#include "tensor/arrays/axes.hpp"

#include <algorithm>

namespace anywarp::tensor {

Along::Along(const Tensor& x, std::optional<int> chosen)
    : tensor(chosen ? x : flattened(x)), axis(chosen ? axis_in(*chosen, x.rank()) : 0) {}

Tensor with_leading_axes(const Tensor& x, std::size_t rank) {
  if (x.rank() >= rank) return x;
  np::Extents extents = extents_of(x.shape());
  extents.insert(extents.begin(), rank - x.rank(), 1);
  return np::reshape(x, extents);
}

Tensor diagonal_view(const Tensor& x, i64 k, std::size_t row_axis, std::size_t column_axis) {
  const TensorLayout& whole = x.layout();
  const auto rows = static_cast<i64>(whole.shape[row_axis]);
  const auto columns = static_cast<i64>(whole.shape[column_axis]);
  const i64 first_row = -std::clamp<i64>(k, -rows, 0);
  const i64 first_column = std::clamp<i64>(k, 0, columns);

  TensorLayout layout{.offset = whole.offset};
  np::Extents extents;
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (axis == row_axis || axis == column_axis) continue;
    layout.strides[extents.size()] = whole.strides[axis];
    extents.push_back(static_cast<i64>(whole.shape[axis]));
  }
  layout.strides[extents.size()] = whole.strides[row_axis] + whole.strides[column_axis];
  extents.push_back(std::min(rows - first_row, columns - first_column));
  layout.shape = shape_from(extents);
  if (layout.shape.size() > 0)
    layout.offset += first_row * whole.strides[row_axis] + first_column * whole.strides[column_axis];
  return x.relaid(layout);
}

Tensor tensor_of(Stream& stream, const TensorArg& value, NumberType type) {
  return value.tensor() ? as_type(*value.tensor(), type) : np::full(stream, Shape{}, value, type);
}

Tensor positions_below(Tensor positions, std::size_t length) {
  if (length > 0) with_range(positions, 0, static_cast<i64>(length) - 1);
  return positions;
}

Tensor index_along(Stream& stream, const Shape& shape, std::size_t axis) {
  return positions_below(positions_along(stream, shape, axis), shape[axis]);
}

Tensor remapped(const Tensor& x, std::span<const AxisMap> maps) {
  if (maps.empty()) return np::copy(x);
  Stream stream = x.stream();
  Shape shape = x.shape();
  for (const AxisMap& map : maps) shape = with_extent(shape, map.axis, map.length);
  if (shape.size() == 0) return np::empty(stream, shape, x.type());

  // The axes between those that are mapped get tensors too, since a slice among them would move them.
  const std::size_t first = maps.front().axis;
  const Shape indexed(std::span(shape.begin() + first, maps.back().axis + 1 - first));
  std::vector<Index> index(first, Slice{});
  auto map = maps.begin();
  for (std::size_t axis = 0; axis < indexed.rank(); ++axis) {
    Tensor positions = positions_along(stream, indexed, axis);
    if (map->axis == first + axis) positions = (map++)->source(positions);
    index.emplace_back(positions_below(positions, x.shape()[first + axis]));
  }
  return x.get(index);
}

}  // namespace anywarp::tensor
