#include "tensor/nn/activation.hpp"

#include <map>
#include <numbers>

#include "anywarp/lang/special.hpp"
#include "tensor/graph/record.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp {
namespace tensor {
namespace {

using ActivationKind = nn::Activation::Kind;

struct ActivationFacts {
  const char* name;
  /// How many of `alpha` and `beta` it takes.
  std::size_t parameters;
  /// In additions, for an exact result and for a rounded one.
  std::array<unsigned, 2> costs;
  /// PyTorch's defaults of the parameters.
  std::array<double, 2> usual{};
};

/// In the order of the kinds.
constexpr ActivationFacts activation_facts[] = {
    {"identity", 0, {1, 1}},      {"relu", 0, {1, 1}},       {"leaky_relu", 1, {3, 3}, {0.01}},
    {"clip", 2, {2, 2}, {-1, 1}}, {"elu", 1, {28, 28}, {1}}, {"gelu", 0, {28, 10}},
    {"gelu_tanh", 0, {30, 9}},    {"silu", 0, {26, 6}},      {"sigmoid", 0, {25, 5}},
    {"tanh", 0, {25, 25}},        {"hardswish", 0, {5, 5}},  {"hardsigmoid", 2, {4, 4}, {1.0 / 6, 0.5}},
    {"softplus", 0, {45, 45}},    {"mish", 0, {70, 70}},
};
static_assert(std::size(activation_facts) == static_cast<std::size_t>(ActivationKind::mish) + 1);

const ActivationFacts& facts_of(ActivationKind kind) {
  const auto number = static_cast<std::size_t>(kind);
  if (number >= std::size(activation_facts)) reject("there is no activation of the kind {}", number);
  return activation_facts[number];
}

/// An activation inside a kernel.
class TracedActivation {
 public:
  using Real = Value<Dynamic>;

  /// The operands are the element, and then the parameters that the kind takes.
  TracedActivation(ActivationKind kind, bool is_rounded, const detail::Pack& operands)
      : kind_(kind), is_rounded_(is_rounded), x_(operands[0]), operands_(operands) {}

  Real value() const {
    using enum ActivationKind;
    switch (kind_) {
      case identity: break;
      case relu: return max(x_, 0);
      case leaky_relu: return select(x_ > 0, x_, alpha() * x_);
      case clip: return clamp(x_, alpha(), beta());
      case elu: return select(x_ > 0, x_, alpha() * expm1(x_));
      case gelu: return is_rounded_ ? rounded_gelu() : x_ * normal_distribution();
      case gelu_tanh: return x_ * logistic(gelu_logit());
      case silu: return x_ * logistic(x_);
      case sigmoid: return logistic(x_);
      case tanh: return anywarp::tanh(x_);
      case hardswish: return x_ * (1.0 / 6) * clamp(x_ + 3, 0, 6);
      case hardsigmoid: return clamp(alpha() * x_ + beta(), 0, 1);
      case softplus: return -log_expit(-x_);
      case mish: return x_ * anywarp::tanh(-log_expit(-x_));
    }
    return x_;
  }

  /// The derivative. At a corner it is the one that PyTorch takes.
  Real slope() const {
    using enum ActivationKind;
    const Real one = cast(1, x_.dtype());
    const auto one_if = [&](const Value<bool>& condition) { return cast(condition, x_.dtype()); };
    // The derivative of `x * logistic(u)`, from u and its own.
    const auto gated = [&](const Real& u, const Real& rise) -> Real {
      return logistic(u) * (1 + x_ * rise * logistic(-u));
    };
    switch (kind_) {
      case identity: break;
      case relu: return one_if(!(x_ <= 0));
      case leaky_relu: return select(x_ > 0, one, alpha());
      case clip: return one_if((x_ > alpha()) & (x_ < beta()));
      case elu: return select(x_ > 0, one, alpha() * exp(x_));
      case gelu: return normal_distribution() + x_ * exp(-0.5 * x_ * x_) * normal_peak;
      case gelu_tanh: return gated(gelu_logit(), fma(x_ * x_, 3 * gelu_cubic * gelu_linear, gelu_linear));
      case silu: return gated(x_, one);
      case sigmoid: return logistic(x_) * logistic(-x_);
      case tanh: return 4 * logistic(2 * x_) * logistic(-2 * x_);
      case hardswish: return select(x_ <= -3, 0, select(x_ >= 3, one, fma(x_, 1.0 / 3, 0.5)));
      case hardsigmoid: return alpha() * one_if((value() > 0) & (value() < 1));
      case softplus: return logistic(x_);
      case mish: {
        const Real gate = anywarp::tanh(-log_expit(-x_));
        return gate + x_ * (1 - gate * gate) * logistic(x_);
      }
    }
    return one;
  }

 private:
  static constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  /// The usual `(1 + tanh(u)) / 2` is `logistic(2 u)`, which loses no digits below zero.
  static constexpr double gelu_linear = 4 * normal_peak;
  static constexpr double gelu_cubic = 0.044715;

  const Real& alpha() const { return operands_[1]; }
  const Real& beta() const { return operands_[2]; }

  Real logistic(const Real& u) const { return is_rounded_ ? fast::divide(1, 1 + fast::exp(-u)) : expit(u); }
  Real normal_distribution() const { return fma(erf(x_ * (1 / std::numbers::sqrt2)), 0.5, 0.5); }
  Real gelu_logit() const { return x_ * fma(x_ * x_, gelu_cubic * gelu_linear, gelu_linear); }

  /// GELU is `max(x, 0) - |x| Q(|x|)`, where Q is the tail of the normal distribution. The polynomial is a
  /// minimax fit of log2 Q, which leaves a relative error below 1e-4 wherever the result is a normal half.
  Real rounded_gelu() const {
    constexpr float coefficients[] = {5.9199855e-3F, -4.8640255e-2F, -0.4633582F, -1.1497589F, -1};
    const Real distance =
        fast::min(abs(x_), 16);  // The tail is zero by then, and infinity times zero is NaN.
    Real exponent = Value(-3.282427e-4F);
    for (const float coefficient : coefficients) exponent = fma(exponent, distance, coefficient);
    return fma(-distance, fast::exp2(exponent), max(x_, 0));
  }

  ActivationKind kind_;
  bool is_rounded_;
  Real x_;
  detail::Pack operands_;
};

/// An activation and its derivative, for tensors.
struct ActivationFormulas {
  Formula value;
  Formula slope;
};

const ActivationFormulas& formulas_of(ActivationKind kind, bool is_rounded) {
  static const auto* const all = [] {
    auto* made = new std::array<std::array<ActivationFormulas, 2>, std::size(activation_facts)>;
    for (std::size_t number = 0; number < made->size(); ++number) {
      for (const bool rounds : {false, true}) {
        const auto traced = [=](const detail::Pack& operands) {
          return TracedActivation(static_cast<ActivationKind>(number), rounds, operands);
        };
        const std::string name = activation_facts[number].name;
        const unsigned cost = activation_facts[number].costs[rounds ? 1 : 0];
        (*made)[number][rounds ? 1 : 0] = {
            {name, cost, [=](const detail::Pack& operands) { return traced(operands).value(); }},
            {name + "_gradient", 2 * cost,
             [=](const detail::Pack& operands) { return traced(operands).slope(); }}};
      }
    }
    return made;
  }();
  return (*all)[static_cast<std::size_t>(&facts_of(kind) - activation_facts)][is_rounded ? 1 : 0];
}

std::vector<double> parameters_of(const nn::Activation& activation) {
  std::vector parameters{activation.alpha, activation.beta};
  parameters.resize(facts_of(activation.kind).parameters);
  return parameters;
}

/// It activates the sum of its `inputs`.
detail::Function epilogue_for(const nn::Activation& activation, std::size_t inputs, DType sum, DType stored) {
  const std::vector<double> parameters = parameters_of(activation);
  const bool is_rounded = sum == DType::f32 && detail::is_small_float(stored);
  thread_local std::map<std::tuple<ActivationKind, std::size_t, DType, bool>, detail::Function> traced;
  detail::Function& known = traced[{activation.kind, inputs, sum, is_rounded}];
  if (!known.program) {
    known = detail::trace_function(detail::Types(inputs, sum), [&](const detail::Pack& terms) {
      detail::Pack operands{inputs == 1 ? terms[0] : terms[0] + terms[1]};
      while (operands.size() <= parameters.size()) operands.emplace_back(detail::bind_argument(sum, 0));
      return detail::Pack{TracedActivation(activation.kind, is_rounded, operands).value()};
    });
  }
  detail::Function function = known;
  for (std::size_t i = 0; i < parameters.size(); ++i)
    function.arguments[i] = number_bits(TensorArg(parameters[i]).number(), sum)[0];
  return function;
}

}  // namespace

detail::Function activation_function(const nn::Activation& activation, DType sum, DType stored) {
  return epilogue_for(activation, 1, sum, stored);
}

detail::Function biased_activation_function(const nn::Activation& activation, DType sum, DType stored) {
  return epilogue_for(activation, 2, sum, stored);
}

Tensor activate_into(const Tensor& x, const nn::Activation& activation, DType stored) {
  if (activation.kind == ActivationKind::identity) return np::astype(x, stored);
  const Formula& formula = formulas_of(activation.kind, detail::is_small_float(stored)).value;
  return apply_formula(formula, x, stored, parameters_of(activation));
}

}  // namespace tensor

nn::Activation nn::activation_named(std::string_view name) {
  if (name == "relu6") return {Activation::Kind::clip, 0, 6};
  std::string known = "relu6";
  for (const tensor::ActivationFacts& facts : tensor::activation_facts) {
    if (name == facts.name)
      return {static_cast<Activation::Kind>(&facts - tensor::activation_facts), facts.usual[0],
              facts.usual[1]};
    known += fmt::format(", {}", facts.name);
  }
  reject("expected one of the activations {}, but got '{}'", known, name);
}

Tensor nn::activate(const Tensor& x, const Activation& activation) {
  tensor::require_floats(tensor::facts_of(activation.kind).name, "the input", x);
  return tensor::activate_into(x, activation, x.type().part);
}

Tensor nn::activation_gradient(const Tensor& grad, const Tensor& x, const Activation& activation) {
  using namespace tensor;
  const Formula& formula = formulas_of(activation.kind, detail::is_small_float(x.type().part)).slope;
  require_floats(formula.name, "the input", x);
  require_gradient(formula.name, grad, x.shape());
  const Tensor slope = apply_formula(formula, x, computed_type(x), parameters_of(activation));
  // Nothing passes a flat stretch, not even an infinity.
  return as_type(np::where(slope == 0, 0, slope * as_type(grad, slope.type())), x.type());
}

}  // namespace anywarp
