// A convolution with constant weights, and what follows it: batch norms, a residual and an activation.

#include "anywarp/nn/convolution.hpp"

#include <cmath>

#include "model/operators/windows.hpp"
#include "model/rewrite/editor.hpp"
#include "tensor/nn/conv_geometry.hpp"

namespace anywarp::model {
namespace {

/// `scale * convolution + shift`, with a number for each channel.
struct ChannelAffine {
  void multiply(const Floats& factors) {
    std::ranges::transform(scale, factors, scale.begin(), std::multiplies());
    std::ranges::transform(shift, factors, shift.begin(), std::multiplies());
  }
  void add(const Floats& terms) { std::ranges::transform(shift, terms, shift.begin(), std::plus()); }

  Floats scale;
  Floats shift;
};

/// The elements of a constant that has one for each channel.
std::optional<Floats> channel_vector(const Editor& editor, ValueId id, std::size_t channels) {
  const Value* constant = editor.constant(id);
  if (constant == nullptr || constant->shape() != Shape(channels) || !is_layer_type(constant->type()))
    return std::nullopt;
  return constant->to_host().floats();
}

/// Likewise, of a constant that broadcasts along all of the result's axes but the channels.
std::optional<Floats> channel_operand(const Editor& editor, ValueId id, const Value& weight,
                                      std::size_t channels) {
  const Value* constant = editor.constant(id);
  Integers extents(weight.shape().rank(), 1);
  extents[1] = static_cast<i64>(channels);
  if (constant == nullptr || constant->type() != weight.type() ||
      !broadcasts_to(constant->shape(), tensor::shape_from(extents)))
    return std::nullopt;
  Floats numbers = constant->to_host().floats();
  numbers.resize(channels, numbers[0]);
  return numbers;
}

bool are_finite(const Floats& numbers) {
  return std::ranges::all_of(numbers, [](double number) { return std::isfinite(number); });
}

bool absorb_batch_norm(const Editor& editor, const Operation& norm, ChannelAffine& affine) {
  const auto vector = [&](std::size_t index) {
    return channel_vector(editor, norm.input(index), affine.scale.size());
  };
  auto [weight, bias, mean, variance] = std::array{vector(1), vector(2), vector(3), vector(4)};
  if (!weight || !bias || !mean || !variance || norm.get<i64>("training_mode", 0) != 0) return false;
  for (std::size_t channel = 0; channel < weight->size(); ++channel) {
    (*weight)[channel] /= std::sqrt((*variance)[channel] + norm.get<double>("epsilon", 1e-5));
    (*bias)[channel] -= (*mean)[channel] * (*weight)[channel];
  }
  if (!are_finite(*weight)) return false;
  affine.multiply(*weight);
  affine.add(*bias);
  return true;
}

bool absorb_affine(const Editor& editor, const Operation& reader, ValueId x, const Value& weight,
                   ChannelAffine& affine) {
  if (reader.is("BatchNormalization")) return absorb_batch_norm(editor, reader, affine);
  if (!reader.is("Mul") && !reader.is("Add")) return false;
  const std::optional<Floats> numbers =
      channel_operand(editor, other_input(&reader, x), weight, affine.scale.size());
  if (!numbers || !are_finite(*numbers)) return false;
  reader.is("Mul") ? affine.multiply(*numbers) : affine.add(*numbers);
  return true;
}

/// Multiplies the weights of each channel of the result by its factor.
Tensor scaled_filters(const Tensor& weight, const Tensor& factors, const nn::ConvOptions& options) {
  const Integers own = tensor::extents_of(weight.shape());
  const auto groups = static_cast<i64>(options.groups);
  const Tensor grouped = np::reshape(weight, {groups, own[0] / groups, own[1], -1});
  const Integers along = options.transposed ? Integers{groups, 1, -1, 1} : Integers{groups, -1, 1, 1};
  return np::reshape(grouped * np::reshape(factors, along), own);
}

// The inputs are x, the weights, and any residual.
Run load_convolution(Node& node, bool transposed, const ChannelAffine& affine,
                     const nn::Activation& activation) {
  const Shape weight_shape = node.shape(1);
  const auto options_for = [=](const Node& described, const Shape& x) {
    nn::ConvOptions options = conv_options(described, x, weight_shape, transposed);
    options.activation = activation;
    options.layout = nn::Layout::channels_last;
    return options;
  };
  const NumberType type = node.type(1);
  const DType wide = detail::at_least_float32(type.part);
  const auto on_device = [&](const Floats& numbers) {
    return Value(HostArray::of(wide, numbers.size(), numbers)).to_tensor(node.stream());
  };
  // Padding that depends on the input is found at each run. Until then, the window stands in for the input.
  const nn::ConvOptions options = options_for(node, weight_shape);
  Tensor weight = node.take_as_it_is(1);
  if (std::ranges::count(affine.scale, 1.0) != std::ssize(affine.scale))
    weight = scaled_filters(weight, on_device(affine.scale), options);
  const nn::Convolution packed(narrowed(weight, type.part), on_device(affine.shift), options);

  return [=, is_adaptive = pads_depend_on_input(node)](Node& run) {
    const Tensor x = run.input(0);
    if (x.rank() != weight_shape.rank())
      reject("expected an input of {} axes, but its shape is {}", weight_shape.rank(), to_string(x.shape()));
    nn::ConvOptions own = is_adaptive ? options_for(run, x.shape()) : options;
    const std::optional<Tensor> residual = run.optional(2);
    if (!residual ||
        broadcasts_to(residual->shape(), tensor::ConvGeometry(weight_shape, own).result_shape(x.shape())))
      return run.set_output(0, is_adaptive ? packed.with(own)(x, residual) : packed(x, residual));
    own.activation = {};
    run.set_output(0, nn::activate(packed.with(own)(x) + *residual, activation));
  };
}

}  // namespace

void fuse_convolution(Editor& editor, Operation& convolution) {
  // The packed weights of a transposed convolution depend on its padding.
  const bool transposed = convolution.is("ConvTranspose") &&
                          !convolution.attributes.contains("output_shape") &&
                          convolution.get<std::string>("auto_pad", "NOTSET") == "NOTSET";
  const Value* weight =
      transposed || convolution.is("Conv") ? editor.constant(convolution.input(1)) : nullptr;
  if (weight == nullptr || weight->shape().rank() < 3 || weight->shape().rank() > 5 ||
      weight->shape().size() == 0 || !is_layer_type(weight->type()))
    return;
  const auto groups = static_cast<std::size_t>(convolution.get<i64>("group", 1));
  if (groups == 0 || weight->shape()[0] % groups != 0) return;
  const std::size_t channels = transposed ? groups * weight->shape()[1] : weight->shape()[0];
  const std::optional<Floats> bias = convolution.input(2) == absent
                                         ? Floats(channels)
                                         : channel_vector(editor, convolution.input(2), channels);
  if (!bias) return;

  ChannelAffine affine{Floats(channels, 1), *bias};
  std::vector<Operation*> parts{&convolution};
  const auto last = [&] { return result_of(parts.back()); };
  const auto next = [&] { return editor.sole_reader(last()); };
  constexpr std::size_t most_parts = 8;
  while (parts.size() < most_parts && next() != nullptr &&
         absorb_affine(editor, *next(), last(), *weight, affine))
    parts.push_back(next());
  const ValueId residual = transposed ? absent : other_input(editor.sole_reader(last(), "Add"), last());
  if (residual != absent) parts.push_back(next());
  const std::optional<nn::Activation> activation = editor.activation(next());
  if (activation) parts.push_back(next());

  const auto load = [transposed, affine, activation = activation.value_or(nn::Activation{})](Node& node) {
    return load_convolution(node, transposed, affine, activation);
  };
  Operation layer =
      fused_layer(joined_types(parts), convolution, {convolution.input(0), convolution.input(1), residual},
                  load, {.is_product = true});
  layer.attributes = convolution.attributes;
  layer.outputs = {last()};
  for (Operation* part : parts) Editor::remove(*part);
  *parts.back() = std::move(layer);
}

}  // namespace anywarp::model
