#pragma once

#include "anywarp/tensor/core.hpp"

// Small floats are computed in float, and rounded once. A line that is all -inf, or holds +inf or a NaN,
// gives NaNs, as in PyTorch.

namespace anywarp::nn {

Tensor softmax(const Tensor& x, int axis = -1);
Tensor log_softmax(const Tensor& x, int axis = -1);

// The gradients with respect to `x`, from the function's result `y` and the gradient of that.

Tensor softmax_gradient(const Tensor& grad, const Tensor& y, int axis = -1);
Tensor log_softmax_gradient(const Tensor& grad, const Tensor& y, int axis = -1);

}  // namespace anywarp::nn
