#include "tensor/core/order.hpp"

#include <algorithm>

namespace anywarp::tensor {
namespace {

constexpr AxisOrder row_major = [] {
  AxisOrder order{};
  for (std::size_t axis = 0; axis < max_rank; ++axis) order[axis] = static_cast<u8>(axis);
  return order;
}();

/// Zero for an axis that says nothing of the order, since it has one element or repeats one.
i64 step_along(const Tensor& x, std::size_t axis) {
  return x.shape().begin()[axis] > 1 ? std::abs(x.layout().strides[axis]) : 0;
}

bool lies_in(const Tensor& x, const AxisOrder& order) {
  i64 outer = std::numeric_limits<i64>::max();
  for (std::size_t place = 0; place < x.rank(); ++place) {
    const i64 step = step_along(x, order[place]);
    if (step > outer) return false;
    if (step != 0) outer = step;
  }
  return true;
}

/// An axis with no step of its own goes first if it leads, and otherwise beside its neighbour. So an image of
/// one row or one column is still channels-last.
AxisOrder order_of(const Tensor& x) {
  std::array<i64, max_rank> steps{};
  i64 neighbour = 0;
  for (std::size_t axis = x.rank(); axis-- > 0;) {
    if (step_along(x, axis) != 0) neighbour = step_along(x, axis);
    steps[axis] = neighbour;
  }
  for (std::size_t axis = 1; axis < x.rank(); ++axis) {
    if (steps[axis] == 0) steps[axis] = steps[axis - 1];
  }
  for (std::size_t axis = 0; axis < x.rank() && step_along(x, axis) == 0; ++axis)
    steps[axis] = std::numeric_limits<i64>::max();
  AxisOrder order = row_major;
  std::ranges::stable_sort(std::span(order).first(x.rank()), std::greater{},
                           [&](u8 axis) { return steps[axis]; });
  return order;
}

}  // namespace

bool repeats(const Tensor& x) {
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    if (x.layout().strides[axis] == 0 && x.shape().begin()[axis] > 1) return true;
  }
  return false;
}

std::optional<AxisOrder> common_order(std::span<const Tensor* const> tensors) {
  const auto first_not_in = [&](const AxisOrder& order) {
    return std::ranges::find_if(tensors, [&](const Tensor* x) { return !lies_in(*x, order); });
  };
  const auto permuted = first_not_in(row_major);
  if (permuted == tensors.end()) return std::nullopt;
  const AxisOrder order = order_of(**permuted);
  return first_not_in(order) == tensors.end() ? std::optional(order) : std::nullopt;
}

TensorLayout ordered_layout(const Shape& shape, std::size_t element_bytes, const AxisOrder& order) {
  TensorLayout layout{shape};
  for (std::size_t place = shape.rank(); place-- > 0;) {
    layout.strides[order[place]] = static_cast<i64>(element_bytes);
    element_bytes *= std::max<std::size_t>(shape[order[place]], 1);
  }
  return layout;
}

Tensor empty_ordered_as(std::span<const Tensor* const> models, const Shape& shape, NumberType type) {
  Stream stream = models.front()->stream();
  return np::empty(stream, shape, type)
      .relaid(ordered_layout(shape, type.bytes(), common_order(models).value_or(row_major)));
}

}  // namespace anywarp::tensor
