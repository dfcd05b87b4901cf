#pragma once

#include "tensor/graph/storage.hpp"

// Bounds of integers, which let an index be checked with no wait.

namespace anywarp::tensor {

std::optional<Range> known_range(const TensorArg& integers);

/// It waits.
Range exact_range(const Tensor& indices);

/// Gives the new result of a ufunc the bounds that follow from its operands', if any do.
void carry_range(Ufunc ufunc, std::span<const TensorArg> operands, const Tensor& result);

}  // namespace anywarp::tensor
