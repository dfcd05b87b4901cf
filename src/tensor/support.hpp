#pragma once

#include <functional>
#include <vector>

#include "anywarp/tensor/core.hpp"
#include "base/integer.hpp"
#include "tensor/errors.hpp"

// What the functions of tensors have in common.

namespace anywarp::tensor {

using detail::RawView;
using detail::TensorLayout;

/// An axis from 0 to `rank`. It refuses one that there is not.
std::size_t axis_in(int axis, std::size_t rank);
/// Likewise, in the order given. It rejects a repeated one.
std::vector<std::size_t> axes_in(const np::Axes& axes, std::size_t rank);

Shape shape_from(const np::Extents& extents);
np::Extents extents_of(const Shape& shape);
TensorLayout dense_layout(const Shape& shape, std::size_t element_bytes);

/// The tensor itself if it has the type, and otherwise a converted copy.
Tensor as_type(const Tensor& x, NumberType type);
/// Its elements in row-major order: a view wherever the strides allow one.
Tensor flattened(const Tensor& x);
/// The value of an assignment, broadcast to its destination. As in NumPy, it may have more axes, of length
/// one.
Tensor fitted_to(const Tensor& value, const Shape& shape);
/// An index that takes `part` along an axis, and all of the axes before it.
std::vector<Index> index_along(std::size_t axis, Index part);
/// A view of a part of one axis.
Tensor slice_along(const Tensor& x, std::size_t axis, const Slice& part);
/// A view of one position of an axis, without that axis.
Tensor at_position(const Tensor& x, std::size_t axis, i64 position);
/// Each element's position along one axis of a shape. Its other axes have length one, so it broadcasts.
Tensor positions_along(Stream& stream, const Shape& shape, std::size_t axis);

/// A copy in which each axis is rotated by a shift from 0 up to its length.
Tensor rotated(const Tensor& x, const np::Extents& shifts);

/// Promises that every element of a new tensor of integers lies from `low` to `high`. It can then be an index
/// without a wait.
Tensor with_range(const Tensor& indices, i64 low, i64 high);
/// The least and the greatest of some integers, or bounds of them. It waits, unless they were promised or
/// found before.
std::pair<i64, i64> range_of(const Tensor& indices);

/// A tensor over all of the memory of a view that an op has just made, and that nothing else keeps.
Tensor adopt(Stream& stream, const RawView& view, NumberType type);
/// A new tensor whose memory `fill` writes at once. It may use no tensor, so pending work stays pending.
Tensor filled_by(Stream& stream, const Shape& shape, NumberType type,
                 const std::function<void(const RawView&)>& fill);
/// The first `count` elements along one axis. They are copied if the rest would hold much more memory.
Tensor first_of(const Tensor& x, std::size_t count);

}  // namespace anywarp::tensor
