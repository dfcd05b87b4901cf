#include "tensor/graph/affine.hpp"

#include <algorithm>

namespace anywarp::tensor {

Box Box::only(AxisSet kept) const {
  Box part;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (contains(kept, axis)) part.append(extents[axis]);
  }
  return part;
}

i64 Box::size() const {
  i64 product = 1;
  for (std::size_t axis = 0; axis < rank; ++axis) product *= extents[axis];
  return product;
}

Shape Box::shape() const {
  std::array<std::size_t, max_axes> lengths{};
  std::ranges::copy(extents, lengths.begin());
  return Shape(std::span(lengths).first(rank));
}

Affine Affine::dense(const Box& box, i64 step, AxisSet axes) {
  Affine index;
  for (std::size_t axis = box.rank; axis-- > 0;) {
    if (!contains(axes, axis)) continue;
    index.strides[axis] = step;
    step *= box.extents[axis];
  }
  return index;
}

AxisSet Affine::axes() const {
  AxisSet set = 0;
  for (std::size_t axis = 0; axis < max_axes; ++axis) set |= strides[axis] != 0 ? 1U << axis : 0;
  return set;
}

i64 Affine::lowest(const Box& box) const {
  i64 value = offset;
  for (std::size_t axis = 0; axis < box.rank; ++axis)
    value += std::min<i64>(strides[axis], 0) * (box.extents[axis] - 1);
  return value;
}

i64 Affine::highest(const Box& box) const {
  i64 value = offset;
  for (std::size_t axis = 0; axis < box.rank; ++axis)
    value += std::max<i64>(strides[axis], 0) * (box.extents[axis] - 1);
  return value;
}

std::optional<Affine> compose(const Box& outer, const Affine& index, const Box& inner, const Affine& at) {
  Affine result{.offset = at.offset};
  i64 place_value = 1;
  // Each run of axes that `at` takes as one is a digit of the position. It must be affine by itself, which it
  // is if it carries nothing at any corner of the box.
  for (std::size_t axis = inner.rank; axis-- > 0;) {
    const i64 stride = at.strides[axis];
    i64 extent = inner.extents[axis];
    while (axis > 0 && at.strides[axis - 1] == stride * extent) extent *= inner.extents[--axis];
    const auto digit_of = [&](i64 position) { return position / place_value % extent; };
    Affine digit{.offset = digit_of(index.offset)};
    for (std::size_t k = 0; k < outer.rank; ++k) {
      if (index.strides[k] != 0) digit.strides[k] = digit_of(index.offset + index.strides[k]) - digit.offset;
      result.strides[k] += digit.strides[k] * stride;
    }
    if (digit.lowest(outer) < 0 || digit.highest(outer) >= extent) return std::nullopt;
    result.offset += digit.offset * stride;
    place_value *= extent;
  }
  return result;
}

bool enumerates(const Box& box, const Affine& index, i64 count) {
  i64 reached = 1;
  for (AxisSet left = index.axes(); left != 0;) {
    const auto axis =
        static_cast<std::size_t>(std::ranges::find(index.strides, reached) - index.strides.begin());
    if (!contains(left, axis)) return false;
    left &= ~(1U << axis);
    reached *= box.extents[axis];
  }
  return index.offset == 0 && reached == count;
}

}  // namespace anywarp::tensor
