#pragma once

#include <functional>

#include "ops/common/views.hpp"
#include "tensor/support.hpp"

// What the functions that make and rearrange tensors have in common.

namespace anywarp::tensor {

/// A tensor, and the axis along which a function works on it.
struct Along {
  /// With no axis, the elements are taken in row-major order.
  Along(const Tensor& x, std::optional<int> chosen);

  i64 length() const { return static_cast<i64>(tensor.shape()[axis]); }
  int signed_axis() const { return static_cast<int>(axis); }
  /// An index that takes `part` along the axis, and all of the other axes.
  std::vector<Index> index(Index part) const { return index_along(axis, std::move(part)); }

  Tensor tensor;
  std::size_t axis;
};

/// A view with axes of length one in front, until it has the rank.
Tensor with_leading_axes(const Tensor& x, std::size_t rank);
using ops::with_extent;
/// A view of the diagonal `k` of two axes, which follows the other axes. It is writable if `x` is.
Tensor diagonal_view(const Tensor& x, i64 k, std::size_t row_axis, std::size_t column_axis);

/// The tensor itself in the type, or a number as a tensor with no axes.
Tensor tensor_of(Stream& stream, const TensorArg& value, NumberType type);
/// Promises that a new tensor holds positions along an axis of this length.
Tensor positions_below(Tensor positions, std::size_t length);
/// As `positions_along`, with the promise of their range.
Tensor index_along(Stream& stream, const Shape& shape, std::size_t axis);

/// How one axis of a result is taken from the same axis of a source.
struct AxisMap {
  std::size_t axis;
  /// Of the result.
  std::size_t length;
  /// Gives a new tensor of positions in the source, from those in the result.
  std::function<Tensor(const Tensor&)> source;
};

/// A single gather for all the maps, which are in the order of their axes. It does not wait.
Tensor remapped(const Tensor& x, std::span<const AxisMap> maps);

}  // namespace anywarp::tensor
