#include "tensor/nn/conv_geometry.hpp"

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::tensor {
namespace {

/// Kernels count pixels in 32 bits, and take a few such numbers' sums.
constexpr i64 most_pixels = i64{1} << 29;

i64 option_for_axis(std::string_view name, const nn::PerAxis& given, std::size_t axis, std::size_t rank,
                    i64 least, i64 otherwise) {
  if (given.size() > 1 && given.size() != rank)
    reject("conv: expected one {} or {}, but got {}", name, rank, given.size());
  const i64 value = given.empty() ? otherwise : given[given.size() == 1 ? 0 : axis];
  if (value < least || value > most_pixels)
    reject("conv: the {} must be from {} to {}, but is {}", name, least, most_pixels, value);
  return value;
}

}  // namespace

ConvGeometry::ConvGeometry(const Shape& weight, const nn::ConvOptions& options)
    : weight_shape(weight), groups(options.groups), is_transposed(options.transposed) {
  if (weight.rank() < 3 || weight.rank() > 5 || weight.size() == 0)
    reject("conv: expected weights of 3 to 5 axes, of which none is empty, but got {}", to_string(weight));
  if (groups == 0 || weight[0] % groups != 0)
    reject("conv: {} groups do not divide the first axis of weights of shape {}", groups, to_string(weight));
  channels = is_transposed ? weight[0] : weight[1] * groups;
  filters = is_transposed ? weight[1] * groups : weight[0];
  const std::size_t rank = weight.rank() - 2;
  for (std::size_t i = 0; i < rank; ++i) {
    const i64 before = option_for_axis("padding", options.padding, i, rank, 0, 0);
    const ConvAxis& axis = axes.emplace_back(
        ConvAxis{static_cast<i64>(weight[i + 2]), option_for_axis("stride", options.stride, i, rank, 1, 1),
                 option_for_axis("dilation", options.dilation, i, rank, 1, 1), before,
                 option_for_axis("padding", options.padding_after, i, rank, 0, before),
                 option_for_axis("output padding", options.output_padding, i, rank, 0, 0)});
    if (axis.size > most_pixels || axis.reach() > most_pixels)
      reject("conv: a window may reach over {} pixels along an axis", most_pixels);
    if (axis.output_padding != 0 && !is_transposed)
      reject("conv: only a transposed convolution takes an output padding");
    if (axis.output_padding >= std::max(axis.stride, axis.dilation))
      reject("conv: the output padding must be less than the stride or the dilation, but is {}",
             axis.output_padding);
  }
}

Shape ConvGeometry::result_shape(const Shape& input) const {
  if (input.rank() != weight_shape.rank() || input[1] != channels) {
    reject(
        "conv: weights of shape {} in {} group{} take an input of {} axes with {} channels, but got shape {}",
        to_string(weight_shape), groups, groups == 1 ? "" : "s", weight_shape.rank(), channels,
        to_string(input));
  }
  np::Extents extents{static_cast<i64>(input[0]), static_cast<i64>(filters)};
  for (const ConvAxis& axis : axes) {
    const auto pixels = static_cast<i64>(input[extents.size()]);
    if (pixels > most_pixels)
      reject("conv: an axis may have {} pixels, but the input has shape {}", most_pixels, to_string(input));
    const i64 padding = axis.before + axis.after;
    const i64 room = pixels + padding - axis.reach();
    const i64 count = is_transposed
                          ? (pixels - 1) * axis.stride + axis.reach() + axis.output_padding - padding
                      : room < 0 ? 0
                                 : room / axis.stride + 1;
    if (count <= 0 || pixels == 0) {
      reject("conv: an input of shape {} is too small for weights of shape {} with this padding and dilation",
             to_string(input), to_string(weight_shape));
    }
    extents.push_back(count);
  }
  return shape_from(extents);
}

void require_conv_type(std::string_view name, NumberType type, NumberType of_weights) {
  if (!is_layer_type(type))
    refuse(Refusal::type, "conv: expected floats of 16 bits or more, but {} holds {}", name, name_of(type));
  if (type != of_weights)
    refuse(Refusal::type, "conv: {} holds {}, but the weights hold {}", name, name_of(type),
           name_of(of_weights));
}

Tensor with_channels_as_last_axis(const Tensor& x) { return np::moveaxis(x, 1, -1); }

Tensor with_channels_as_second_axis(const Tensor& x) { return np::moveaxis(x, -1, 1); }

Tensor empty_channels_last(Stream& stream, const Shape& shape, NumberType type) {
  np::Extents extents = extents_of(shape);
  std::rotate(extents.begin() + 1, extents.begin() + 2, extents.end());
  return with_channels_as_second_axis(np::empty(stream, shape_from(extents), type));
}

}  // namespace anywarp::tensor
