#pragma once

#include <string_view>

#include "anywarp/nn/convolution.hpp"
#include "tensor/support.hpp"

// How layers check and take their operands. Each error names the layer, which is `op`.

namespace anywarp::tensor {

/// Whether the one shape broadcasts to the other and leaves that as it is.
bool broadcasts_to(const Shape& shape, const Shape& target);
/// Real floats of 16 bits or more.
inline bool is_layer_type(NumberType type) {
  return type.is_inexact() && !type.is_complex && type.bytes() >= 2;
}

void require_floats(std::string_view op, std::string_view name, const Tensor& x);
void require_shape(std::string_view op, std::string_view name, const Tensor& x, const Shape& shape);
void require_broadcast(std::string_view op, std::string_view name, const Tensor& x, const Shape& shape);
/// `grad` holds floats, and has the shape of the layer's result.
void require_gradient(std::string_view op, const Tensor& grad, const Shape& shape);

/// The axes after the first two, of which there must be one at least.
std::size_t spatial_rank(std::string_view op, const Shape& shape);

std::vector<int> axes_from(std::size_t first, std::size_t rank);

/// A number from `least` to 2^31 - 1 for each of `rank` axes. If none is given, each is `usual`.
std::vector<i64> for_each_axis(std::string_view op, std::string_view name, const nn::PerAxis& given,
                               std::size_t rank, i64 least, std::optional<i64> usual);

/// The type in which a layer computes with these floats.
inline DType computed_type(const Tensor& x) { return detail::at_least_float32(x.type().part); }
inline Tensor widened(const Tensor& x) { return as_type(x, computed_type(x)); }

}  // namespace anywarp::tensor
