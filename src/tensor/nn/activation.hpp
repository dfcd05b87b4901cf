#pragma once

#include "anywarp/detail/function.hpp"
#include "anywarp/nn/activation.hpp"

// The arithmetic of the activations, for tensors and for epilogues.

namespace anywarp::tensor {

/// Traces an activation of `x`, which is a float or a double. If the result is going to be rounded to a small
/// float, `stored` says so, and the hardware's approximations are used.
Value<Dynamic> traced_activation(const nn::Activation& activation, const Value<Dynamic>& x, DType stored);

/// The same as an epilogue, with one input and one result of the type `sum`. It is traced once for each
/// thread.
const detail::Function& activation_function(const nn::Activation& activation, DType sum, DType stored);

inline const detail::Function& activation_function(const nn::Activation& activation, DType sum) {
  return activation_function(activation, sum, sum);
}

}  // namespace anywarp::tensor
