#pragma once

#include "anywarp/nn/convolution.hpp"

namespace anywarp::nn {

/// The options with PyTorch's `padding="same"`, for weights of this shape. The result is then as long as the
/// input, so the stride must be one. A transposed convolution takes any, and its result is so many times as
/// long. An odd padding is longer at the end.
ConvOptions with_same_padding(ConvOptions options, const Shape& weight_shape);

}  // namespace anywarp::nn
