#pragma once

#include "ops/conv/conv.hpp"

namespace anywarp::ops {

// For calls that `runs_on_cores`.

/// Its weights may also be 8-bit integers, and its results of any type of float.
const ConvMethod& conv_method_for_cores(const Call& call, const ConvForm& form);

void conv_weight_gradient_on_cores(const Call& call, const ConvForm& form, const RawView& x,
                                   const RawView& grad, const RawView& weights);

}  // namespace anywarp::ops
