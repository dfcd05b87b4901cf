#include "model/engine_operators.hpp"
#include "model/runner.hpp"
#include "tensor/core/order.hpp"

namespace anywarp::model {
namespace {

bool repeats_along(const Tensor& x, std::size_t axis) {
  return x.shape()[axis] > 1 && x.layout().strides[axis] == 0;
}

Tensor without_repeats(const Tensor& x) {
  std::vector<Index> index;
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    index.emplace_back(repeats_along(x, axis) ? Slice{0, 1} : Slice{});
  return x.get(index);
}

}  // namespace

Shape common_shape(const Node& node) {
  Shape shape = node.shape(0);
  for (std::size_t index = 1; index < node.inputs(); ++index)
    shape = np::broadcast_shapes(shape, node.shape(index));
  return shape;
}

std::vector<Value> run_on_other_inputs(const Node& node, std::span<const Value* const> inputs) {
  std::vector<Value> results(node.outputs());
  Node other(node.runner(), node.operation(), inputs, results);
  node.operation().run(other);
  return results;
}

bool run_without_repeats(Node& node) {
  std::vector<const Value*> inputs;
  std::vector<Value> distinct;
  for (std::size_t index = 0; index < node.inputs(); ++index) {
    const Value& input = node.value(index);
    if (input.tensor() == nullptr || !tensor::repeats(*input.tensor())) continue;
    if (inputs.empty()) inputs = node.runner().inputs_of(node.operation());
    distinct.reserve(node.inputs());
    inputs[index] = &distinct.emplace_back(input.with_elements(without_repeats(*input.tensor())));
  }
  if (distinct.empty()) return false;
  const Shape shape = common_shape(node);
  const Value result = run_on_other_inputs(node, inputs)[0];
  if (!result) return false;
  node.set_output(0, result.with_elements(np::broadcast_to(result.to_tensor(node.stream()), shape)));
  return true;
}

}  // namespace anywarp::model
