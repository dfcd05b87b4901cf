#pragma once

#include "anywarp/nn/activation.hpp"

// Fully connected layers. As in PyTorch, `x` has the shape (..., I), the weights have (O, I), the bias has
// (O), and the result has (..., O) and the type of `x`.

namespace anywarp::nn {

/// How a `Linear` keeps its weights.
enum class WeightFormat : std::uint8_t {
  /// In their own type.
  plain,
  /// As `e4m3`, with a scale for each block of 128 x 128. Each call rounds `x` to FP8 too, with a scale for
  /// each 128 elements of a row.
  fp8,
  /// As 8-bit integers, with a scale for each output. `x` keeps its precision.
  int8,
};

struct LinearOptions {
  /// Applied last, after the bias and the residual.
  Activation activation{};
  WeightFormat format = WeightFormat::plain;
  /// As in `GemmOptions`.
  bool tf32 = false;
};

/// A layer whose weights are packed once for their device. Copies share them.
class Linear {
 public:
  /// Later changes to either tensor are not seen.
  explicit Linear(const Tensor& weight, const std::optional<Tensor>& bias = {},
                  const LinearOptions& options = {});

  /// `activation(x @ weight.T + bias + residual)`, where the residual broadcasts to the result. `x` has the
  /// type that the weights were given in.
  Tensor operator()(const Tensor& x, const std::optional<Tensor>& residual = {}) const;

  /// Of the device's memory that it holds.
  std::size_t bytes() const;

  /// Internal.
  class State;

 private:
  std::shared_ptr<const State> state_;
};

/// The same in one call, which reads plain weights in place.
Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
              const LinearOptions& options = {}, const std::optional<Tensor>& residual = {});

struct LinearGradients {
  Tensor input;
  Tensor weight;
  Tensor bias;
};

/// From `grad`, which is that of the result before its activation.
LinearGradients linear_gradients(const Tensor& grad, const Tensor& x, const Tensor& weight);

}  // namespace anywarp::nn
