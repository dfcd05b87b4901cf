#pragma once

#include "anywarp/detail/function.hpp"
#include "anywarp/nn/activation.hpp"

// The arithmetic of the activations, for other layers. Where results are going to be rounded to a small
// float, `stored` says so, and cheaper approximations are used.

namespace anywarp::tensor {

/// An epilogue with one input and one result of the type `sum`. Each thread traces it once, and `alpha` and
/// `beta` are its arguments.
detail::Function activation_function(const nn::Activation& activation, DType sum, DType stored);

/// The same for `activation(sum + bias)`, whose second input is the bias, of the type `sum` too.
detail::Function biased_activation_function(const nn::Activation& activation, DType sum, DType stored);

/// `nn::activate`, from a tensor of sums.
Tensor activate_into(const Tensor& x, const nn::Activation& activation, DType stored);

}  // namespace anywarp::tensor
