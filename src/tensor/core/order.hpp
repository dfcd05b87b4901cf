#pragma once

#include "tensor/support.hpp"

// The order in which a tensor's axes lie in memory, which results keep as with NumPy's order="K".

namespace anywarp::tensor {

/// The axes, from the outermost to the innermost.
using AxisOrder = std::array<u8, max_rank>;

/// Whether it is a broadcast.
bool repeats(const Tensor& x);

/// The order that all of these tensors of one rank have, unless that is row-major or they disagree.
std::optional<AxisOrder> common_order(std::span<const Tensor* const> tensors);

TensorLayout ordered_layout(const Shape& shape, std::size_t element_bytes, const AxisOrder& order);

/// A new tensor of the models' rank and on the stream of the first, whose axes lie in their common order.
Tensor empty_ordered_as(std::span<const Tensor* const> models, const Shape& shape, NumberType type);

inline Tensor empty_ordered_as(const Tensor& model, const Shape& shape, NumberType type) {
  return empty_ordered_as(std::array{&model}, shape, type);
}

}  // namespace anywarp::tensor
