#include "ops/common/views.hpp"

#include <numeric>

namespace anywarp::ops {

Shape with_extent(const Shape& shape, std::size_t axis, std::optional<std::size_t> extent) {
  std::vector<std::size_t> extents(shape.begin(), shape.begin() + axis);
  if (extent) extents.push_back(*extent);
  extents.insert(extents.end(), shape.begin() + axis + 1, shape.end());
  return Shape(extents);
}

RawView with_axis_last(const RawView& view, std::size_t axis) {
  if (axis + 1 == view.shape.rank()) return view;
  std::vector<std::size_t> axes(view.shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  std::iota(axes.begin() + static_cast<i64>(axis), axes.end(), axis + 1);
  axes.back() = axis;
  return view.permute(axes);
}

std::vector<std::size_t> memory_order(const RawView& view) {
  if (view.shape.rank() < 2 || view.is_contiguous()) return {};
  std::vector<std::size_t> axes(view.shape.rank());
  std::iota(axes.begin(), axes.end(), 0);
  // An axis that repeats one element goes outermost.
  const auto stride = [&](std::size_t axis) { return static_cast<u64>(std::abs(view.strides[axis])) - 1; };
  std::ranges::stable_sort(axes, std::greater(), stride);
  return std::ranges::is_sorted(axes) ? std::vector<std::size_t>{} : axes;
}

Columns permuted(std::span<const RawView> views, std::span<const std::size_t> axes) {
  Columns columns;
  for (const RawView& view : views) columns.push_back(view.permute(axes));
  return columns;
}

RawView dense_view_at(const RawView& start, const Shape& shape, std::size_t width, DType type) {
  RawView view = detail::dense_view(start.buffer, shape, width, type);
  view.offset = start.offset;
  return view;
}

RawView contiguous_target(const Call& call, const RawView& view) {
  return view.is_contiguous() ? view : call.scratch(view.dtype, view.shape);
}

}  // namespace anywarp::ops
