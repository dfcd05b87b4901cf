#pragma once

#include "anywarp/nn/convolution.hpp"
#include "tensor/support.hpp"

// The checks and the arithmetic of a convolution's shapes.

namespace anywarp::tensor {

/// How a convolution moves along one spatial axis.
struct ConvAxis {
  /// The pixels from a window's first tap to its last.
  i64 reach() const { return (size - 1) * dilation + 1; }

  i64 size;
  i64 stride;
  i64 dilation;
  i64 before;
  i64 after;
  i64 output_padding;
};

/// A convolution's options, checked against its weights.
struct ConvGeometry {
  ConvGeometry(const Shape& weight, const nn::ConvOptions& options);

  /// It throws unless the input suits the weights.
  Shape result_shape(const Shape& input) const;

  Shape weight_shape;
  std::vector<ConvAxis> axes;
  std::size_t groups;
  bool is_transposed;
  /// Of the input and of the result, in all groups.
  std::size_t channels;
  std::size_t filters;
};

/// Throws unless a tensor holds floats of 16 bits or more, of the same type as the weights.
void require_conv_type(std::string_view name, NumberType type, NumberType of_weights);

/// Views that move the channels from the second axis to the last, and back.
Tensor with_channels_as_last_axis(const Tensor& x);
Tensor with_channels_as_second_axis(const Tensor& x);

Tensor empty_channels_last(Stream& stream, const Shape& shape, NumberType type);

}  // namespace anywarp::tensor
