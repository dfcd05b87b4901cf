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
  float alpha = 0;
  float beta = 0;
};

}  // namespace anywarp::nn
