#pragma once

#include "anywarp/tensor/core.hpp"

namespace anywarp::nn {

/// A function of each element, which a layer can apply in its epilogue.
struct Activation {
  enum class Kind : std::uint8_t {
    identity,
    relu,
    /// `alpha` is the slope below zero.
    leaky_relu,
    /// Clamps from `alpha` to `beta`.
    clip,
    /// `alpha * (exp(x) - 1)` below zero.
    elu,
    gelu,
    /// GELU by its approximation with tanh.
    gelu_tanh,
    silu,
    sigmoid,
    tanh,
    hardswish,
    /// Clamps `alpha * x + beta` from 0 to 1.
    hardsigmoid,
    softplus,
    mish,
  };

  Kind kind = Kind::identity;
  double alpha = 0;
  double beta = 0;

  friend bool operator==(const Activation&, const Activation&) = default;
};

/// One of the kinds by its name, or "relu6", with PyTorch's default parameters.
Activation activation_named(std::string_view name);

/// The result has the type and the layout of `x`, which holds floats. A NaN stays one.
Tensor activate(const Tensor& x, const Activation& activation);

/// The gradient with respect to `x`, from `grad`, which is that of `activate(x, activation)`.
Tensor activation_gradient(const Tensor& grad, const Tensor& x, const Activation& activation);

}  // namespace anywarp::nn
