// Arithmetic, comparisons and logic on each element.

#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

using NamedUfunc = std::pair<const char*, Ufunc>;

constexpr NamedUfunc plain_ufuncs[] = {
    {"Abs", Ufunc::absolute},
    {"Acos", Ufunc::arccos},
    {"Acosh", Ufunc::arccosh},
    {"Add", Ufunc::add},
    {"And", Ufunc::logical_and},
    {"Asin", Ufunc::arcsin},
    {"Asinh", Ufunc::arcsinh},
    {"Atan", Ufunc::arctan},
    {"Atanh", Ufunc::arctanh},
    {"BitwiseAnd", Ufunc::bitwise_and},
    {"BitwiseNot", Ufunc::invert},
    {"BitwiseOr", Ufunc::bitwise_or},
    {"BitwiseXor", Ufunc::bitwise_xor},
    {"Ceil", Ufunc::ceil},
    {"Cos", Ufunc::cos},
    {"Cosh", Ufunc::cosh},
    {"Equal", Ufunc::equal},
    {"Erf", Ufunc::erf},
    {"Exp", Ufunc::exp},
    {"Expm1", Ufunc::expm1},
    {"Floor", Ufunc::floor},
    {"Greater", Ufunc::greater},
    {"GreaterOrEqual", Ufunc::greater_equal},
    {"IsNaN", Ufunc::isnan},
    {"Less", Ufunc::less},
    {"LessOrEqual", Ufunc::less_equal},
    {"Log", Ufunc::log},
    {"Log1p", Ufunc::log1p},
    {"Mul", Ufunc::multiply},
    {"Neg", Ufunc::negative},
    {"Not", Ufunc::logical_not},
    {"Or", Ufunc::logical_or},
    {"Reciprocal", Ufunc::reciprocal},
    {"Round", Ufunc::rint},
    {"Sign", Ufunc::sign},
    {"Sin", Ufunc::sin},
    {"Sinh", Ufunc::sinh},
    {"Sqrt", Ufunc::sqrt},
    {"Sub", Ufunc::subtract},
    {"Tan", Ufunc::tan},
    {"Xor", Ufunc::logical_xor},
};

/// Before opset 7, an attribute could align the second operand with any axis of the first.
void require_numpy_broadcasting(const Node& node) {
  if (node.has_attribute("axis")) node.refuse("broadcasting along an axis, as before opset 7");
}

/// The result has the type of the first input, unless it is boolean.
auto load_ufunc(const Node& node, Ufunc ufunc) {
  require_numpy_broadcasting(node);
  require_count(node.inputs(), "inputs", arity_of(ufunc));
  return [ufunc](Node& run) {
    const std::vector<Tensor> inputs = run.all_inputs();
    const Tensor result = Tensor::apply(ufunc, std::vector<TensorArg>(inputs.begin(), inputs.end()));
    return result.type().is_boolean() ? result : as_type(result, inputs[0].type());
  };
}

/// Combines any number of inputs, from the first on.
Tensor fold_inputs(const Node& node, Ufunc ufunc) {
  Tensor total = widened(node.input(0));
  for (const Tensor& next : node.all_inputs(1))
    total = Tensor::apply(ufunc, std::array<TensorArg, 2>{total, widened(next)});
  return total;
}

/// The quotient of integers is truncated, as in C.
Tensor run_div(const Node& node) {
  const Tensor a = node.input(0);
  const Tensor b = node.input(1);
  return a.type().is_inexact() ? a / b : np::floor_divide(a - np::fmod(a, b), b);
}

Tensor run_pow(const Node& node) {
  const Tensor base = widened(node.input(0));
  // An exponent that is known here makes a square, or another usual power, a few products.
  const bool is_known =
      node.is_on_host(1) && node.shape(1).size() == 1 && node.shape(1).rank() <= base.rank();
  if (is_known && base.type().is_inexact()) return as_type(np::power(base, node.number(1)), node.type(0));
  const bool needs_doubles = !base.type().is_inexact() && node.type(1).is_inexact();
  const Tensor exponent = as_type(node.input(1), needs_doubles ? DType::f64 : base.type());
  return as_type(np::power(base, exponent), node.type(0));
}

Tensor run_clip(const Node& node) {
  const auto limit = [&](std::size_t index, std::string_view name) -> std::optional<Tensor> {
    if (!node.has_attribute(name)) return node.optional(index);
    return np::full(node.stream(), {}, node.attribute<double>(name), node.type(0));
  };
  Tensor x = node.input(0);
  if (const std::optional<Tensor> low = limit(1, "min")) x = np::maximum(x, *low);
  if (const std::optional<Tensor> high = limit(2, "max")) x = np::minimum(x, *high);
  return x;
}

Tensor run_is_inf(const Node& node) {
  const Tensor x = widened(node.input(0));
  return ((x == infinity) & flag(node, "detect_positive", true)) |
         ((x == -infinity) & flag(node, "detect_negative", true));
}

}  // namespace

void add_elementwise(Operators& operators) {
  for (const auto& [name, ufunc] : plain_ufuncs)
    operators.add(name, [chosen = ufunc](Node& node) { return load_ufunc(node, chosen); });
  for (const auto& [name, ufunc] :
       {NamedUfunc{"Max", Ufunc::maximum}, {"Min", Ufunc::minimum}, {"Sum", Ufunc::add}}) {
    operators.add(name,
                  [chosen = ufunc](Node& node) { return as_type(fold_inputs(node, chosen), node.type(0)); });
  }
  operators.add("Mean", [](Node& node) {
    return as_type(fold_inputs(node, Ufunc::add) / node.inputs(), node.type(0));
  });
  operators.add("Mod", [](Node& node) {
    return load_ufunc(node, flag(node, "fmod") ? Ufunc::fmod : Ufunc::remainder);
  });
  operators.add("BitShift", [](Node& node) {
    return load_ufunc(
        node, choice<Ufunc>(node, "direction", {{"LEFT", Ufunc::left_shift}, {"RIGHT", Ufunc::right_shift}}));
  });
  operators.add("Div", [](Node& node) {
    require_numpy_broadcasting(node);
    return run_div;
  });
  operators.add("Pow", [](Node& node) {
    require_numpy_broadcasting(node);
    return run_pow;
  });
  operators.add("Clip", run_clip);
  operators.add("IsInf", run_is_inf);
  operators.add("Where", [](Node& node) { return np::where(node.input(0), node.input(1), node.input(2)); });
}

}  // namespace anywarp::model
