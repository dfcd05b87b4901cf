#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// The shape with another extent along an axis, or without that axis.
Shape with_extent(const Shape& shape, std::size_t axis, std::optional<std::size_t> extent);

/// The same elements, with an axis moved to the end.
RawView with_axis_last(const RawView& view, std::size_t axis);

/// The axes from the longest stride to the shortest, or none if they are in that order already.
std::vector<std::size_t> memory_order(const RawView& view);
Columns permuted(std::span<const RawView> views, std::span<const std::size_t> axes);

/// The memory from where a view starts, as a row-major array of another kind.
RawView dense_view_at(const RawView& start, const Shape& shape, std::size_t width, DType type);

/// A view of scalars if it is contiguous, and otherwise scratch like it.
RawView contiguous_target(const Call& call, const RawView& view);

}  // namespace anywarp::ops
