#include "model/node.hpp"

#include <cmath>

#include "model/engine_operators.hpp"
#include "model/runner.hpp"

namespace anywarp::model {
namespace {

template <class T>
constexpr std::string_view kind_of_attribute() {
  if (std::is_same_v<T, i64>) return "an integer";
  if (std::is_same_v<T, double>) return "a float";
  if (std::is_same_v<T, std::string>) return "a string";
  if (std::is_same_v<T, Integers>) return "a list of integers";
  if (std::is_same_v<T, Floats>) return "a list of floats";
  return std::is_same_v<T, Value> ? "a tensor" : "a list of strings";
}

/// Rotary embeddings multiply positions by frequencies in this way, and 16 bits would spoil their angles.
bool is_outer_product(const Operation& operation, std::span<const Value* const> inputs) {
  if (!operation.is("MatMul") || inputs.empty() || inputs[0] == nullptr) return false;
  const Shape& shape = inputs[0]->shape();
  return shape.rank() > 0 && shape[shape.rank() - 1] == 1;
}

/// Whether it is a number that halves would spoil: an epsilon, or a huge factor. A huge term is a mask's.
bool is_beyond_halves(const Operation& operation, const Value& input) {
  if (input.host() == nullptr || input.shape().size() != 1 || !input.type().is_inexact() ||
      input.type().is_complex)
    return false;
  constexpr double least_normal = 0x1p-14;
  constexpr double largest = 65504;
  const double size = std::abs(input.host()->floats()[0]);
  return (size > 0 && size < least_normal) ||
         (size > largest && (operation.is("Mul") || operation.is("Div")));
}

Width width_for(const Runner& runner, const Operation& operation, std::span<const Value* const> inputs) {
  if (!runner.narrow_type() || operation.keeps_types) return Width::own;
  const auto any = [&](const auto& holds) {
    return std::ranges::any_of(inputs, [&](const Value* input) { return input != nullptr && holds(*input); });
  };
  const bool has_narrowed = any([](const Value& x) { return x.width == Width::narrowed; });
  if (operation.definition.traits.is_product && !is_outer_product(operation, inputs)) {
    const bool narrows = has_narrowed || any([&](const Value& x) { return runner.would_narrow(x.type()); });
    return narrows ? Width::narrowed : Width::own;
  }
  if (any([](const Value& x) { return x.width == Width::widened; })) return Width::widened;
  if (!has_narrowed) return Width::own;
  const bool widens = operation.outgrows_16_bits ||
                      (operation.is("Mul") && operation.input(0) == operation.input(1)) ||
                      (runner.narrow_type() == DType::f16 &&
                       any([&](const Value& x) { return is_beyond_halves(operation, x); }));
  return widens ? Width::widened : Width::narrowed;
}

}  // namespace

Node::Node(Runner& runner, const Operation& operation, std::span<const Value* const> inputs,
           std::span<Value> outputs)
    : runner_(runner),
      operation_(operation),
      inputs_(inputs),
      outputs_(outputs),
      width_(width_for(runner, operation, inputs)) {}

i64 Node::opset() const { return operation_.opset; }

Stream& Node::stream() const { return runner_.stream(); }

std::size_t Node::inputs() const { return operation_.inputs.size(); }

bool Node::has(std::size_t index) const { return operation_.input(index) != absent; }

const Value& Node::value(std::size_t index) const {
  if (!has(index)) reject("expected an input number {}", index + 1);
  if (inputs_[index] == nullptr) reject("input number {} must be a constant", index + 1);
  return *inputs_[index];
}

Tensor Node::input(std::size_t index) const {
  const Value& given = value(index);
  if (type(index) == given.type()) return input_as_it_is(index);
  return width_ == Width::widened ? np::astype(input_as_it_is(index), DType::f32)
                                  : given.to_narrowed(stream(), type(index).part);
}

Tensor Node::input_as_it_is(std::size_t index) const { return value(index).to_tensor(stream()); }

std::optional<Tensor> Node::optional(std::size_t index) const {
  return has(index) ? std::optional(input(index)) : std::nullopt;
}

std::vector<Tensor> Node::all_inputs(std::size_t first) const {
  std::vector<Tensor> tensors;
  for (std::size_t index = first; index < inputs(); ++index) tensors.push_back(input(index));
  return tensors;
}

const Shape& Node::shape(std::size_t index) const { return value(index).shape(); }

NumberType Node::type(std::size_t index) const {
  const NumberType own = value(index).type();
  if (width_ == Width::widened && (own == DType::f16 || own == DType::bf16)) return DType::f32;
  return width_ == Width::narrowed && runner_.would_narrow(own) ? runner_.narrow_type().value() : own;
}

bool Node::is_on_host(std::size_t index) const {
  return has(index) && inputs_[index] != nullptr && inputs_[index]->host() != nullptr;
}

const HostArray& Node::on_host(std::size_t index) const {
  const Value& given = value(index);
  if (given.host() == nullptr) runner_.note_wait(given.depends_on_data);
  return given.to_host();
}

const HostArray& Node::only_element(std::size_t index) const {
  if (shape(index).size() != 1)
    reject("expected one element in input number {}, but its shape is {}", index + 1,
           to_string(shape(index)));
  return on_host(index);
}

Integers Node::integers(std::size_t index) const { return on_host(index).integers(); }

Floats Node::floats(std::size_t index) const { return on_host(index).floats(); }

i64 Node::integer(std::size_t index) const { return only_element(index).integers()[0]; }

double Node::number(std::size_t index) const { return only_element(index).floats()[0]; }

bool Node::is_constant(std::size_t index) const {
  return runner_.program().constant(operation_.input(index)) != nullptr;
}

Tensor Node::take(std::size_t index) {
  taken_.push_back(index);
  return input(index);
}

Tensor Node::take_as_it_is(std::size_t index) {
  taken_.push_back(index);
  return input_as_it_is(index);
}

bool Node::has_attribute(std::string_view name) const { return operation_.attributes.contains(name); }

template <class T>
T Node::attribute(std::string_view name) const {
  if constexpr (std::is_same_v<T, NumberType>) {
    return type_from_code(attribute<i64>(name));
  } else {
    const T* found = operation_.find<T>(name);
    if (found == nullptr) reject("expected {} as the attribute '{}'", kind_of_attribute<T>(), name);
    return *found;
  }
}

template i64 Node::attribute(std::string_view) const;
template double Node::attribute(std::string_view) const;
template std::string Node::attribute(std::string_view) const;
template Integers Node::attribute(std::string_view) const;
template Floats Node::attribute(std::string_view) const;
template std::vector<std::string> Node::attribute(std::string_view) const;
template Value Node::attribute(std::string_view) const;
template NumberType Node::attribute(std::string_view) const;

void Node::refuse(std::string_view what) const { fail(ErrorCode::unsupported, "{}", what); }

std::size_t Node::outputs() const { return operation_.outputs.size(); }

bool Node::wants(std::size_t index) const { return index < outputs() && operation_.outputs[index] != absent; }

void Node::set_output(std::size_t index, Tensor tensor) {
  if (!wants(index)) return;
  if (width_ == Width::narrowed && runner_.would_narrow(tensor.type()))
    tensor = narrowed(tensor, runner_.narrow_type().value());
  Value result(std::move(tensor));
  if (result.type() == (width_ == Width::narrowed ? runner_.narrow_type().value() : DType::f32))
    result.width = width_;
  outputs_[index] = std::move(result);
}

void Node::set_output(std::size_t index, Value value) {
  if (wants(index)) outputs_[index] = std::move(value);
}

const Operator* Operators::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? &found->second : nullptr;
}

const Operators& Operators::all() {
  static const Operators all = [] {
    Operators operators;
    add_standard_operators(operators);
    add_control_operators(operators);
    return operators;
  }();
  return all;
}

}  // namespace anywarp::model
