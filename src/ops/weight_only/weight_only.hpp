#pragma once

#include "ops/common/launch.hpp"

// Products of a few rows of 16-bit floats with weights that are 8-bit integers. Reading the weights takes the
// time, so they stay narrow until they reach the registers of the tensor cores.

namespace anywarp::ops {

/// Whether `weight_only_product` takes this matrix.
bool suits_weight_only_product(const Capabilities& device, DType type, const Shape& shape);

/// For `x` of the shape (M, K) and weights of (N, K), gives floats of the shape (pieces, M, N), whose sum
/// over the pieces of K is `x @ weights.T`. Nothing is empty.
RawView weight_only_product(const Call& call, const RawView& x, const RawView& weights);

}  // namespace anywarp::ops
