// Activations, their gated forms, and softmax.

#include "model/operators/activations.hpp"

#include "anywarp/nn/softmax.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

using ActivationKind = nn::Activation::Kind;

constexpr std::pair<std::string_view, nn::Activation> named_activations[] = {
    {"Elu", {ActivationKind::elu, 1}},
    {"Gelu", {ActivationKind::gelu}},
    {"HardSigmoid", {ActivationKind::hardsigmoid, 0.2F, 0.5F}},
    {"HardSwish", {ActivationKind::hardswish}},
    {"LeakyRelu", {ActivationKind::leaky_relu, 0.01F}},
    {"Mish", {ActivationKind::mish}},
    {"Relu", {ActivationKind::relu}},
    {"Sigmoid", {ActivationKind::sigmoid}},
    {"Softplus", {ActivationKind::softplus}},
    {"Tanh", {ActivationKind::tanh}},
};

auto load_activation(const nn::Activation& activation) {
  return [=](Node& node) {
    const Tensor x = node.input(0);
    const bool rectifies_integers = activation.kind == ActivationKind::relu && x.type().is_integer();
    return rectifies_integers ? np::maximum(x, 0) : nn::activate(x, activation);
  };
}

/// An operator that is a formula of its first input, in `float` at least.
template <class Formula>
auto by_formula(Formula formula) {
  return [=](Node& node) { return as_type(formula(node, widened(node.input(0))), node.type(0)); };
}

Tensor swish(const Node& node, const Tensor& x) {
  const auto alpha = node.attribute<double>("alpha", 1);
  return alpha == 1 ? nn::activate(x, {ActivationKind::silu})
                    : x * nn::activate(alpha * x, {ActivationKind::sigmoid});
}

Tensor selu(const Node& node, const Tensor& x) {
  const auto alpha = node.attribute<double>("alpha", 1.67326319217681884765625);
  return node.attribute<double>("gamma", 1.05070102214813232421875) *
         nn::activate(x, {ActivationKind::elu, alpha});
}

Tensor celu(const Node& node, const Tensor& x) {
  const auto alpha = node.attribute<double>("alpha", 1);
  return np::where(x > 0, x, alpha * np::expm1(x / alpha));
}

Tensor shrink(const Node& node, const Tensor& x) {
  const auto threshold = node.attribute<double>("lambd", 0.5);
  const auto bias = node.attribute<double>("bias", 0);
  return np::where(x < -threshold, x + bias, np::where(x > threshold, x - bias, 0));
}

/// The second input, times an activation of the first.
Tensor gated(const Node& node, const Tensor& gate) {
  require_shape(node.input(1), "B", extents_of(gate.shape()));
  return gate * widened(node.input(1));
}

Tensor hardmax(const Tensor& x, int axis) {
  if (x.size() == 0) return x;
  Stream stream = x.stream();
  return np::astype(positions(stream, extent(x, axis), axis, x.rank()) == np::argmax(x, axis, true),
                    x.type());
}

/// Before opset 13, a line is all the axes from the given one on.
auto over_lines(Tensor (*function)(const Tensor&, int)) {
  return [=](Node& node) {
    const Tensor x = node.input(0);
    const int axis = axis_attribute(node, node.opset() < 13 ? 1 : -1);
    if (node.opset() >= 13 || axis == checked_axis(-1, x.rank())) return function(x, axis);
    return np::reshape(function(as_matrix(x, axis), 1), extents_of(x.shape()));
  };
}

}  // namespace

std::optional<nn::Activation> activation_named(std::string_view name) {
  for (const auto& [known, activation] : named_activations) {
    if (known == name) return activation;
  }
  return std::nullopt;
}

std::optional<nn::Activation> activation_of(std::string_view op_type, const Node& node) {
  if (op_type == "Swish" && node.attribute<double>("alpha", 1) == 1) return {{ActivationKind::silu}};
  if (op_type == "Gelu") {
    return {{choice<ActivationKind>(node, "approximate",
                                    {{"none", ActivationKind::gelu}, {"tanh", ActivationKind::gelu_tanh}})}};
  }
  std::optional<nn::Activation> activation = activation_named(op_type);
  if (activation) {
    activation->alpha = node.attribute<double>("alpha", activation->alpha);
    activation->beta = node.attribute<double>("beta", activation->beta);
  }
  return activation;
}

void add_activations(Operators& operators) {
  for (const auto& named : named_activations) {
    operators.add(std::string(named.first), [name = named.first](Node& node) {
      return load_activation(activation_of(name, node).value());
    });
  }
  operators.add("Celu", by_formula(celu));
  operators.add("Selu", by_formula(selu));
  operators.add("Shrink", by_formula(shrink));
  operators.add("Swish", by_formula(swish));
  operators.add("Softsign", by_formula([](Node& /*node*/, const Tensor& x) { return x / (1 + np::abs(x)); }));
  operators.add("ThresholdedRelu", by_formula([](Node& node, const Tensor& x) {
                  return np::where(x > node.attribute<double>("alpha", 1), x, 0);
                }));
  operators.add("PRelu", [](Node& node) {
    if (node.opset() < 7) node.refuse("the slopes of opsets before 7");
    return by_formula(
        [](Node& run, const Tensor& x) { return np::where(x < 0, x * widened(run.input(1)), x); });
  });

  operators.add("SwiGLU",
                by_formula([](Node& node, const Tensor& x) { return gated(node, swish(node, x)); }));
  operators.add("GeGLU", [](Node& node) {
    return by_formula([gelu = activation_of("Gelu", node).value()](Node& run, const Tensor& x) {
      return gated(run, nn::activate(x, gelu));
    });
  });

  operators.add("Softmax", over_lines(nn::softmax));
  operators.add("LogSoftmax", over_lines(nn::log_softmax));
  operators.add("Hardmax", over_lines(hardmax));
}

}  // namespace anywarp::model
