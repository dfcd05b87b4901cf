#pragma once

#include "anywarp/nn/activation.hpp"

// Convolutions in 1 to 3 dimensions, of floats, halves, bfloat16 or doubles. As in PyTorch, an input has the
// shape (N, C, spatial...) whatever its layout, and the weights have (O, C / groups, spatial...).

namespace anywarp::nn {

/// A number for each spatial axis, one for all of them, or none for the default.
using PerAxis = std::vector<std::int64_t>;

/// The order of a result's axes in memory.
enum class Layout : std::uint8_t { as_input, channels_first, channels_last };

struct ConvOptions {
  PerAxis stride{};
  /// Zeros before each axis, and after it too unless `padding_after` is given.
  PerAxis padding{};
  PerAxis dilation{};
  std::size_t groups = 1;
  PerAxis padding_after{};
  /// For the gradient of a convolution with respect to its input. The weights then have the shape
  /// (C, O / groups, spatial...), and the padding is cut from the result.
  bool transposed = false;
  /// Added to the end of each axis of a transposed convolution's result.
  PerAxis output_padding{};
  /// Applied last, after the bias and the residual.
  Activation activation{};
  /// Channels-last is the faster, for inputs and for results.
  Layout layout = Layout::as_input;
  /// As in `GemmOptions`.
  bool tf32 = false;
};

/// A convolution whose weights are packed once for their device. Copies share them.
class Convolution {
 public:
  /// The bias has one element for each channel of the result. Later changes to either tensor are not seen.
  explicit Convolution(const Tensor& weight, const std::optional<Tensor>& bias = {},
                       const ConvOptions& options = {});

  /// `activation(convolution + bias + residual)`, where the residual broadcasts to the result.
  Tensor operator()(const Tensor& x, const std::optional<Tensor>& residual = {}) const;

  /// The same packed weights with another padding, activation or layout. It is not for a transposed
  /// convolution.
  Convolution with(const ConvOptions& options) const;

  /// Internal.
  class State;

 private:
  const State& state() const;

  std::shared_ptr<const State> state_;
};

/// The same in one call. It may pack the weights each time.
Tensor conv(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias = {},
            const ConvOptions& options = {}, const std::optional<Tensor>& residual = {});

// Gradients, from `grad`, which is that of the convolution's result before its activation. That of the bias
// is the sum of `grad` over all axes but the channels.

Tensor conv_input_gradient(const Tensor& grad, const Tensor& weight, const Shape& input_shape,
                           const ConvOptions& options = {});
Tensor conv_weight_gradient(const Tensor& grad, const Tensor& x, const Shape& weight_shape,
                            const ConvOptions& options = {});

}  // namespace anywarp::nn
