#pragma once

#include <functional>
#include <map>
#include <string>

#include "model/value.hpp"

// The interface of an operator: a function over tensors that takes a node.

namespace anywarp::model {

struct Operation;
class Runner;

/// One node of a graph, as its operator sees it. The engine adds the node's name to any error.
///
/// While the model loads, only the inputs that are constants can be read. No operator may write to an input,
/// but an output may be a view of one. Operators know nothing of `ModelOptions::precision`: the engine
/// converts their floats.
class Node {
 public:
  /// The version of the default domain that the model asks for.
  i64 opset() const;
  /// On which the results are to be made.
  Stream& stream() const;

  // Inputs. Reading one that the node lacks throws.

  std::size_t inputs() const;
  /// False beyond the last input, and for an optional one that is left out.
  bool has(std::size_t index) const;
  Tensor input(std::size_t index) const;
  std::optional<Tensor> optional(std::size_t index) const;
  /// Without that conversion, for a few numbers that the operator takes in any type of floats.
  Tensor input_as_it_is(std::size_t index) const;
  /// Those from `first` on.
  std::vector<Tensor> all_inputs(std::size_t first = 0) const;
  /// These two move nothing between the host and the device.
  const Shape& shape(std::size_t index) const;
  NumberType type(std::size_t index) const;

  // Inputs on the host, for shapes, axes and scales. They cost nothing if `is_on_host`. Otherwise they wait
  // for the device, and if the input depends on the model's data, the run cannot be replayed as a graph.

  /// True for small constants, and for arithmetic on those and on shapes.
  bool is_on_host(std::size_t index) const;
  Integers integers(std::size_t index) const;
  Floats floats(std::size_t index) const;
  /// Of an input with one element.
  i64 integer(std::size_t index) const;
  double number(std::size_t index) const;

  // Constants, for an operator that prepares something while the model loads.

  bool is_constant(std::size_t index) const;
  /// A constant input that the runs will not read, so that its memory can be freed.
  Tensor take(std::size_t index);

  // Attributes. `T` is `i64`, `double`, `std::string`, `Integers`, `Floats`, `std::vector<std::string>`,
  // `Value` for a tensor, or `NumberType` for ONNX's code of a type.

  bool has_attribute(std::string_view name) const;
  /// It throws if the node lacks the attribute, or has one of another kind.
  template <class T>
  T attribute(std::string_view name) const;
  template <class T>
  T attribute(std::string_view name, const std::type_identity_t<T>& otherwise) const {
    return has_attribute(name) ? attribute<T>(name) : otherwise;
  }

  /// Throws, since a valid model asks for something that is not implemented, such as "mode 'cubic'". While
  /// the model loads, it is listed in one error with all else that is unsupported.
  [[noreturn]] void refuse(std::string_view what) const;

  // Outputs.

  std::size_t outputs() const;
  /// False beyond the last output, and for one that nothing reads. Setting such an output does nothing.
  bool wants(std::size_t index) const;
  void set_output(std::size_t index, Tensor tensor);

  // The rest is for the engine's own operators.

  Node(Runner& runner, const Operation& operation, std::span<const Value* const> inputs,
       std::span<Value> outputs);

  const Operation& operation() const { return operation_; }
  Runner& runner() const { return runner_; }
  const Value& value(std::size_t index) const;
  void set_output(std::size_t index, Value value);
  /// Like `take`, but in the type that the model has.
  Tensor take_as_it_is(std::size_t index);
  /// The inputs that `take` was called for.
  const std::vector<std::size_t>& taken() const { return taken_; }

 private:
  const HostArray& on_host(std::size_t index) const;
  const HostArray& only_element(std::size_t index) const;

  Runner& runner_;
  const Operation& operation_;
  std::span<const Value* const> inputs_;
  std::span<Value> outputs_;
  std::vector<std::size_t> taken_;
  /// That to which its floats are converted.
  Width width_ = Width::own;
};

/// Computes a node's outputs.
using Run = std::function<void(Node&)>;

/// What the engine must know about an operator.
struct Traits {
  /// It waits for the device, as when its result's shape depends on data. No graph can replay it.
  bool waits = false;
  /// Each run gives other results. It is neither folded nor replayed.
  bool is_random = false;
  /// A product or a convolution, which takes its floats in the precision of the options. Other operators do
  /// so only where one of their inputs has that precision already.
  bool is_product = false;
};

struct Operator {
  /// It is called once for each node, while the model loads.
  std::function<Run(Node&)> load;
  Traits traits;
};

class Operators {
 public:
  /// `function` takes a `Node&`, and has one of three forms:
  /// - It returns a `Tensor`, which is the first output.
  /// - It returns nothing, and calls `set_output`.
  /// - It returns a function of either form. It is then called once, while the model loads, to read
  ///   attributes, to refuse what is unsupported, and to prepare what it can from constants.
  template <class Function>
  void add(std::string name, Function function, Traits traits = {}) {
    using Result = std::invoke_result_t<Function, Node&>;
    if constexpr (std::is_invocable_v<Result, Node&>) {
      by_name_[std::move(name)] = {[=](Node& node) { return as_run(function(node)); }, traits};
    } else {
      by_name_[std::move(name)] = {[run = as_run(function)](Node& /*node*/) { return run; }, traits};
    }
  }

  /// Null if there is none. Operators of other domains than the default have names such as "domain.Name".
  const Operator* find(std::string_view name) const;
  const std::map<std::string, Operator, std::less<>>& by_name() const { return by_name_; }

  /// All that there are.
  static const Operators& all();

 private:
  template <class Function>
  static Run as_run(Function function) {
    if constexpr (std::is_void_v<std::invoke_result_t<Function, Node&>>) {
      return function;
    } else {
      return [function = std::move(function)](Node& node) { node.set_output(0, function(node)); };
    }
  }

  std::map<std::string, Operator, std::less<>> by_name_;
};

/// Adds those of the folder `operators`.
void add_standard_operators(Operators& operators);

}  // namespace anywarp::model
