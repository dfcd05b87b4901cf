// Linear quantisation, and products of quantised integers.

#include "model/operators/conversions.hpp"
#include "model/operators/support.hpp"
#include "model/operators/windows.hpp"

namespace anywarp::model {
namespace {

/// The scales or the zero points of a node, so that they broadcast to its first input. There is one for all
/// of that, one for each position along an axis, or one for each block of such positions.
Tensor spread_parameter(const Node& node, std::size_t index) {
  const Tensor parameter = node.input(index);
  if (parameter.size() == 1) return np::reshape(parameter, {});
  const Shape& shape = node.shape(0);
  const int axis = axis_attribute(node, 1);
  const auto length = static_cast<i64>(shape[axis]);
  const auto block = static_cast<std::size_t>(size_attribute(node, "block_size", 0, 0));
  if (block == 0) {
    require_shape(parameter, "scales and zero points", {length});
    return along_axis(parameter, axis, shape.rank());
  }
  require_shape(parameter, "scales and zero points",
                extents_of(tensor::with_extent(shape, axis, ceil_div(shape[axis], block))));
  return np::take(parameter, np::floor_divide(np::arange(node.stream(), shape[axis]), block), axis);
}

/// Rounds what has been divided by its scale, adds the zero point, and saturates.
Tensor to_integers(const Tensor& scaled, const Tensor& zero) {
  const auto [lowest, highest] = limits_of(zero.type());
  return np::astype(np::clip(np::rint(as_floats(scaled)) + as_floats(zero), lowest, highest), zero.type());
}

/// In these attributes, the code 0 stands for none.
std::optional<NumberType> optional_type(const Node& node, std::string_view name) {
  return node.attribute<i64>(name, 0) != 0 ? std::optional(node.attribute<NumberType>(name)) : std::nullopt;
}

auto load_quantize(const Node& node) {
  return
      [type = optional_type(node, "output_dtype"), precision = optional_type(node, "precision")](Node& run) {
        const NumberType division = precision.value_or(run.type(1));
        const Tensor scaled = as_type(run.input(0), division) / as_type(spread_parameter(run, 1), division);
        const Tensor zero =
            run.has(2) ? spread_parameter(run, 2) : np::zeros(run.stream(), {}, type.value_or(DType::u8));
        if (zero.type().is_integer()) return to_integers(scaled, zero);
        return converted(widened(scaled) + widened(zero), zero.type(), flag(run, "saturate", true));
      };
}

auto load_dequantize(const Node& node) {
  return [type = optional_type(node, "output_dtype")](Node& run) {
    Tensor x = as_floats(run.input(0));
    if (run.has(2)) x = x - as_floats(spread_parameter(run, 2));
    return as_type(x * widened(spread_parameter(run, 1)), type.value_or(run.type(1)));
  };
}

/// The 256 levels span the input and zero.
void run_dynamic_quantize(Node& node) {
  const Tensor x = as_floats(node.input(0));
  const Tensor low = np::minimum(np::min(x), 0);
  const Tensor span = np::maximum(np::max(x), 0) - low;
  const Tensor scale = np::where(span == 0, 1, span / 255);
  const Tensor zero = to_integers(-low / scale, np::zeros(node.stream(), {}, DType::u8));
  node.set_output(0, to_integers(x / scale, zero));
  node.set_output(1, scale);
  node.set_output(2, zero);
}

/// A scale or a zero point of a product's operand, where a vector lies along `axis`.
Tensor operand_parameter(const Node& node, std::size_t index, int axis, std::size_t rank) {
  const Tensor parameter = node.input(index);
  if (parameter.size() == 1) return np::reshape(parameter, {});
  return parameter.rank() == 1 ? along_axis(parameter, axis, rank) : parameter;
}

/// An input of 8-bit integers, less any zero point.
Tensor centred(const Node& node, std::size_t index, std::size_t zero, int axis) {
  const NumberType type = node.type(index);
  if (!type.is_integer() || type.bytes() != 1) node.refuse(fmt::format("operands of {}", name_of(type)));
  const Tensor x = np::astype(node.input(index), DType::i32);
  return node.has(zero) ? x - as_type(operand_parameter(node, zero, axis, x.rank()), DType::i32) : x;
}

/// A product of integers from -255 to 255, on the fast paths of floats, whose sums are exact up to 2^24. The
/// weights are cut into digits that are so short that no sum of `depth` terms passes that.
template <class Product>
Tensor exact_product(const Node& node, const Tensor& x, const Tensor& weights, std::size_t depth,
                     Product product) {
  constexpr std::size_t most_depth = 1 << 15;
  if (depth > most_depth) node.refuse(fmt::format("sums of more than {} terms", most_depth));
  const auto bits = static_cast<int>(std::bit_width(2 * most_depth / std::max<std::size_t>(depth, 1))) - 1;
  const Tensor floats = np::astype(x, DType::f32);
  std::optional<Tensor> total;
  for (int shift = 0; shift < 8; shift += bits) {
    const Tensor digit = shift + bits < 8 ? (weights >> shift) & ((1 << bits) - 1) : weights >> shift;
    const Tensor part = np::astype(product(floats, np::astype(digit, DType::f32)), DType::i32);
    total = total ? *total + (part << shift) : part;
  }
  return total.value();
}

/// Which of a node's inputs are the two operands and their zero points.
struct OperandInputs {
  std::size_t x;
  std::size_t x_zero;
  std::size_t weights;
  std::size_t weights_zero;
};

constexpr OperandInputs integer_inputs{0, 2, 1, 3};
/// In these nodes, each scale precedes its zero point, and those of the result are inputs 6 and 7.
constexpr OperandInputs q_linear_inputs{0, 2, 3, 5};

Tensor integer_mat_mul(const Node& node, const OperandInputs& at) {
  const Tensor a = centred(node, at.x, at.x_zero, -2);
  const Tensor b = centred(node, at.weights, at.weights_zero, -1);
  return exact_product(node, a, b, static_cast<std::size_t>(extent(a, -1)), np::matmul);
}

/// Images get a third axis of length one. That keeps them from Winograd's algorithm, whose sums are not
/// exact.
Tensor convolve_directly(const Tensor& x, const Tensor& weights, nn::ConvOptions options) {
  if (x.rank() != 4) return nn::conv(x, weights, {}, options);
  for (nn::PerAxis* steps : {&options.stride, &options.dilation}) steps->insert(steps->begin(), 1);
  for (nn::PerAxis* pads : {&options.padding, &options.padding_after}) pads->insert(pads->begin(), 0);
  return np::squeeze(nn::conv(np::expand_dims(x, 2), np::expand_dims(weights, 2), {}, options), 2);
}

Tensor integer_conv(const Node& node, const OperandInputs& at) {
  const Tensor x = centred(node, at.x, at.x_zero, 1);
  const Tensor weights = centred(node, at.weights, at.weights_zero, 0);
  const nn::ConvOptions options = conv_options(node, x.shape(), weights.shape(), false);
  return exact_product(
      node, x, weights, tensor::with_extent(weights.shape(), 0, {}).size(),
      [&](const Tensor& floats, const Tensor& digit) { return convolve_directly(floats, digit, options); });
}

/// The scales of the first operand and of the result lie along `x_axis`, and the weights' along the other.
Tensor requantised(const Node& node, const Tensor& sums, int x_axis, int weights_axis) {
  const auto scale = [&](std::size_t index, int axis) {
    return widened(operand_parameter(node, index, axis, sums.rank()));
  };
  return to_integers(as_floats(sums) * (scale(1, x_axis) * scale(4, weights_axis) / scale(6, x_axis)),
                     operand_parameter(node, 7, x_axis, sums.rank()));
}

Tensor run_q_linear_conv(const Node& node) {
  Tensor sums = integer_conv(node, q_linear_inputs);
  if (node.has(8)) sums = sums + along_axis(node.input(8), 1, sums.rank());
  return requantised(node, sums, 1, 1);
}

}  // namespace

void add_quantisation(Operators& operators) {
  operators.add("QuantizeLinear", load_quantize);
  operators.add("DequantizeLinear", load_dequantize);
  operators.add("DynamicQuantizeLinear", run_dynamic_quantize);
  operators.add("MatMulInteger", [](Node& node) { return integer_mat_mul(node, integer_inputs); });
  operators.add("ConvInteger", [](Node& node) { return integer_conv(node, integer_inputs); });
  operators.add("QLinearMatMul",
                [](Node& node) { return requantised(node, integer_mat_mul(node, q_linear_inputs), -2, -1); });
  operators.add("QLinearConv", run_q_linear_conv);
}

}  // namespace anywarp::model
