// Arithmetic on shapes, which needs no kernel and no wait. A form takes the usual cases alone, and leaves all
// others, with their errors, to the operator itself.

#include <cmath>
#include <numeric>

#include "ir/scalar.hpp"
#include "model/engine_operators.hpp"
#include "model/runner.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::model {
namespace {

const HostArray& host_input(const Node& node, std::size_t index) { return node.value(index).to_host(); }

bool give(Node& node, HostArray result) {
  node.set_output(0, Value(std::move(result)));
  return true;
}

/// The elements that a layout finds in an array's bytes.
HostArray viewed(const HostArray& array, const detail::TensorLayout& layout) {
  HostArray result{array.type, layout.shape};
  for (std::size_t position = 0; position < layout.shape.size(); ++position) {
    i64 offset = layout.offset;
    for (std::size_t axis = layout.shape.rank(), rest = position; axis-- > 0; rest /= layout.shape[axis])
      offset += static_cast<i64>(rest % layout.shape[axis]) * layout.strides[axis];
    result.bytes.append(array.bytes, static_cast<std::size_t>(offset), array.type.bytes());
  }
  return result;
}

HostArray broadcast(const HostArray& array, const Shape& shape) {
  if (array.shape == shape) return array;
  const detail::TensorLayout dense = tensor::dense_layout(array.shape, array.type.bytes());
  detail::TensorLayout layout{shape};
  for (std::size_t axis = 0, added = shape.rank() - array.shape.rank(); axis < array.shape.rank(); ++axis)
    layout.strides[added + axis] = array.shape[axis] != 1 ? dense.strides[axis] : 0;
  return viewed(array, layout);
}

/// For operators whose results are views of their first input. The operator itself runs on a tensor that has
/// no memory, and its results' layouts tell which elements they hold.
bool as_views(Node& node) {
  const HostArray& array = host_input(node, 0);
  const Tensor outline = np::empty(node.stream(), array.shape, array.type);
  const Value stand_in(outline);
  std::vector<const Value*> inputs = node.runner().inputs_of(node.operation());
  inputs[0] = &stand_in;
  const std::vector<Value> views = run_on_other_inputs(node, inputs);
  for (std::size_t index = 0; index < views.size(); ++index) {
    if (!views[index]) continue;
    const Tensor view = views[index].to_tensor(node.stream());
    if (view.storage() != outline.storage() || view.size() > most_host_elements) return false;
    node.set_output(index, Value(viewed(array, view.layout())));
  }
  return true;
}

bool is_first_axis(const Node& node, std::size_t rank) {
  const i64 axis = node.attribute<i64>("axis", 0);
  return rank > 0 && (axis == 0 || axis == -static_cast<i64>(rank));
}

bool gather_on_host(Node& node) {
  const HostArray& array = host_input(node, 0);
  if (array.shape.rank() != 1 || !is_first_axis(node, 1) || !node.type(1).is_integer()) return false;
  const auto length = static_cast<i64>(array.shape[0]);
  const std::size_t width = array.type.bytes();
  HostArray result{array.type, node.shape(1)};
  for (const i64 index : node.integers(1)) {
    if (index < -length || index >= length) return false;
    result.bytes.append(array.bytes, static_cast<std::size_t>(index < 0 ? index + length : index) * width,
                        width);
  }
  return give(node, std::move(result));
}

bool concat_on_host(Node& node) {
  HostArray result{node.type(0)};
  for (std::size_t index = 0; index < node.inputs(); ++index) {
    const HostArray& part = host_input(node, index);
    if (part.shape.rank() != 1 || part.type != result.type) return false;
    result.bytes += part.bytes;
  }
  result.shape = result.bytes.size() / result.type.bytes();
  return is_first_axis(node, 1) && give(node, std::move(result));
}

bool constant_of_shape_on_host(Node& node) {
  const Integers extents = node.integers(0);
  const Value zero(HostArray::of(DType::f32, {}, Floats{0}));
  HostArray element = node.attribute<Value>("value", zero).to_host();
  const Shape shape = tensor::shape_from(extents);
  if (element.shape.size() != 1 || shape.size() > most_host_elements) return false;
  element.shape = {};
  return give(node, broadcast(element, shape));
}

bool range_on_host(Node& node) {
  constexpr i64 largest = i64{1} << 40;
  if (!node.type(0).is_integer()) return false;
  const std::array limits{node.integer(0), node.integer(1), node.integer(2)};
  const auto [start, stop, step] = limits;
  const auto is_huge = [](i64 number) { return number < -largest || number > largest; };
  if (step == 0 || std::ranges::any_of(limits, is_huge) || (stop - start) / step > i64{max_rank})
    return false;
  Integers elements;
  for (i64 element = start; step > 0 ? element < stop : element > stop; element += step)
    elements.push_back(element);
  return give(node, HostArray::of(node.type(0), elements.size(), elements));
}

bool is_signed_or_boolean(NumberType type) { return is_signed_integer(type.part) || type.is_boolean(); }

bool convert(Node& node, NumberType type) {
  const HostArray& array = host_input(node, 0);
  if (!is_signed_or_boolean(type) && !tensor::is_layer_type(type)) return false;
  if (is_signed_or_boolean(array.type)) return give(node, HostArray::of(type, array.shape, array.integers()));
  return tensor::is_layer_type(array.type) && give(node, HostArray::of(type, array.shape, array.floats()));
}

bool reduce_prod_on_host(Node& node) {
  if (node.type(0) != DType::i64 || node.shape(0).rank() != 1) return false;
  const Integers axes = node.has(1) ? node.integers(1) : node.attribute<Integers>("axes", {});
  if (axes.empty() ? node.attribute<i64>("noop_with_empty_axes", 0) != 0 : axes != Integers{0}) return false;
  const Integers factors = node.integers(0);
  const i64 product = std::accumulate(factors.begin(), factors.end(), i64{1}, ir::scalar::multiply<i64>);
  const Shape shape = node.attribute<i64>("keepdims", 1) != 0 ? Shape(1) : Shape();
  return give(node, HostArray::of(DType::i64, shape, Integers{product}));
}

template <class T>
std::vector<T> broadcast_input(const Node& node, std::size_t index, const Shape& shape) {
  const HostArray array = broadcast(host_input(node, index), shape);
  if constexpr (std::is_integral_v<T>) {
    return array.integers();
  } else {
    return array.floats();
  }
}

/// `function` takes two `T`s, of which a unary one ignores the second. It returns a `T` or a `bool`.
template <class T, class Function>
bool map_elements(Node& node, std::size_t arity, Function function) {
  const Shape shape = common_shape(node);
  if (node.inputs() != arity || node.type(arity - 1) != node.type(0) || shape.size() > most_host_elements)
    return false;
  std::vector<T> elements = broadcast_input<T>(node, 0, shape);
  std::ranges::transform(elements, broadcast_input<T>(node, arity - 1, shape), elements.begin(), function);
  constexpr bool is_test = std::is_same_v<std::invoke_result_t<Function, T, T>, bool>;
  return give(node, HostArray::of(is_test ? DType::boolean : node.type(0), shape, elements));
}

template <class Function>
bool on_integers(Node& node, std::size_t arity, Function function) {
  return is_signed_or_boolean(node.type(0)) && map_elements<i64>(node, arity, function);
}

// Rounding a double's sum, product, quotient or root gives that of any narrower float.
template <class Function>
bool on_floats(Node& node, std::size_t arity, Function function) {
  return tensor::is_layer_type(node.type(0)) && map_elements<double>(node, arity, function);
}

template <auto function, std::size_t arity = 2>
bool on_numbers(Node& node) {
  return on_integers(node, arity, function) || on_floats(node, arity, function);
}

template <auto function>
bool on_each_float(Node& node) {
  return on_floats(node, 1, [](double x, double /*again*/) { return function(x); });
}

bool mod_on_host(Node& node) {
  const bool truncates = node.attribute<i64>("fmod", 0) != 0;
  return on_integers(node, 2, [&](i64 x, i64 y) {
    const i64 rest = ir::scalar::remainder(x, y);
    return !truncates && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
  });
}

bool where_on_host(Node& node) {
  const Shape shape = common_shape(node);
  if (shape.size() > most_host_elements || node.type(1) != node.type(2)) return false;
  const Integers conditions = broadcast_input<i64>(node, 0, shape);
  const HostArray chosen = broadcast(host_input(node, 1), shape);
  HostArray result = broadcast(host_input(node, 2), shape);
  const std::size_t width = result.type.bytes();
  for (std::size_t i = 0; i < conditions.size(); ++i) {
    if (conditions[i] != 0) result.bytes.replace(i * width, width, chosen.bytes, i * width, width);
  }
  return give(node, std::move(result));
}

}  // namespace

HostForm host_form_of(std::string_view type) {
  namespace scalar = ir::scalar;
  static const std::map<std::string_view, HostForm> forms{
      {"Expand", as_views},
      {"Flatten", as_views},
      {"Reshape", as_views},
      {"Slice", as_views},
      {"Split", as_views},
      {"Squeeze", as_views},
      {"Transpose", as_views},
      {"Unsqueeze", as_views},
      {"Gather", gather_on_host},
      {"Concat", concat_on_host},
      {"ConstantOfShape", constant_of_shape_on_host},
      {"Range", range_on_host},
      {"ReduceProd", reduce_prod_on_host},
      {"Cast", [](Node& node) { return convert(node, node.attribute<NumberType>("to")); }},
      {"CastLike", [](Node& node) { return convert(node, node.type(1)); }},
      {"Where", where_on_host},
      {"Mod", mod_on_host},
      {"Add", on_numbers<[](auto x, auto y) { return scalar::add(x, y); }>},
      {"Sub", on_numbers<[](auto x, auto y) { return scalar::subtract(x, y); }>},
      {"Mul", on_numbers<[](auto x, auto y) { return scalar::multiply(x, y); }>},
      {"Div", on_numbers<[](auto x, auto y) { return scalar::divide(x, y); }>},
      {"Min", on_numbers<[](auto x, auto y) { return scalar::minimum(x, y); }>},
      {"Max", on_numbers<[](auto x, auto y) { return scalar::maximum(x, y); }>},
      {"Neg", on_numbers<[](auto x, auto /*again*/) { return scalar::negate(x); }, 1>},
      {"Equal", on_numbers<std::equal_to<>{}>},
      {"Less", on_numbers<std::less<>{}>},
      {"LessOrEqual", on_numbers<std::less_equal<>{}>},
      {"Greater", on_numbers<std::greater<>{}>},
      {"GreaterOrEqual", on_numbers<std::greater_equal<>{}>},
      {"And", [](Node& node) { return on_integers(node, 2, std::logical_and<>()); }},
      {"Or", [](Node& node) { return on_integers(node, 2, std::logical_or<>()); }},
      {"Not", [](Node& node) { return on_integers(node, 1, [](i64 x, i64 /*again*/) { return x == 0; }); }},
      {"Sqrt", on_each_float<[](double x) { return std::sqrt(x); }>},
      {"Reciprocal", on_each_float<[](double x) { return 1 / x; }>},
      {"Floor", on_each_float<[](double x) { return std::floor(x); }>},
      {"Ceil", on_each_float<[](double x) { return std::ceil(x); }>},
      {"Pow",
       [](Node& node) { return on_floats(node, 2, [](double x, double y) { return std::pow(x, y); }); }},
  };
  const auto found = forms.find(type);
  return found != forms.end() ? found->second : nullptr;
}

}  // namespace anywarp::model
