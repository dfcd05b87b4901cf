#include "anywarp/nn/padding.hpp"

#include "tensor/nn/operands.hpp"

namespace anywarp::nn {

ConvOptions with_same_padding(ConvOptions options, const Shape& weight_shape) {
  constexpr std::string_view op = "padding='same'";
  if (weight_shape.rank() < 3)
    reject("{}: weights of the shape {} have no spatial axis", op, to_string(weight_shape));
  const std::size_t rank = weight_shape.rank() - 2;
  const auto stride = tensor::for_each_axis(op, "the stride", options.stride, rank, 1, 1);
  const auto dilation = tensor::for_each_axis(op, "the dilation", options.dilation, rank, 1, 1);
  if (std::ranges::any_of(options.output_padding, [](i64 added) { return added != 0; }))
    reject("{}: expected no output padding, since that is chosen too", op);
  options.padding = options.padding_after = options.output_padding = {};
  for (std::size_t i = 0; i < rank; ++i) {
    if (stride[i] != 1 && !options.transposed)
      reject("{}: expected a stride of 1, but got {}", op, stride[i]);
    const auto taps = static_cast<i64>(std::clamp<std::size_t>(weight_shape[i + 2], 1, 1U << 31));
    const i64 excess = (taps - 1) * dilation[i] + 1 - stride[i];
    const i64 total = std::max<i64>(excess, 0);
    options.padding.push_back(total / 2);
    options.padding_after.push_back(total - total / 2);
    if (options.transposed) options.output_padding.push_back(total - excess);
  }
  return options;
}

}  // namespace anywarp::nn
