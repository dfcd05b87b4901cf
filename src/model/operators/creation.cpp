// New tensors, whose elements follow from their positions.

#include <cmath>

#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

auto load_constant_of_shape(const Node& node) {
  const Value zero(HostArray::of(DType::f32, {}, Floats{0}));
  const auto value = node.attribute<Value>("value", zero);
  require_count(value.shape().size(), "element in the value", 1);
  return [=](Node& run) {
    const Tensor element = np::reshape(value.to_tensor(run.stream()), {});
    return np::full(run.stream(), shape_from(run.integers(0)), element, element.type());
  };
}

Tensor run_range(const Node& node) {
  const NumberType type = node.type(0);
  if (type.is_integer())
    return np::arange(node.stream(), node.integer(0), node.integer(1), node.integer(2), type);
  const double start = node.number(0);
  const double step = node.number(2);
  const double count = std::ceil((node.number(1) - start) / step);
  if (!std::isfinite(count)) reject("there is no range from {} to {} by {}", start, node.number(1), step);
  const Tensor steps = np::arange(node.stream(), 0, count, 1, type == DType::f64 ? DType::f64 : DType::f32);
  return as_type(start + steps * step, type);
}

Tensor run_eye_like(const Node& node) {
  const Tensor x = node.input(0);
  require_rank(x, "an input", 2, 2);
  const i64 diagonal = std::clamp(node.attribute<i64>("k", 0), -extent(x, 0), extent(x, 1));
  return np::eye(node.stream(), x.shape()[0], x.shape()[1], diagonal,
                 node.attribute<NumberType>("dtype", x.type()));
}

Tensor run_one_hot(const Node& node) {
  const i64 depth = checked_size(node.integer(1), "a depth");
  const int axis = checked_axis(node.attribute<i64>("axis", -1), node.shape(0).rank() + 1);
  const Tensor indices = np::expand_dims(as_type(node.input(0), DType::i64), axis);
  const Tensor classes = positions(node.stream(), depth, axis, indices.rank());
  const Tensor values = node.input(2);
  require_shape(values, "values", {2});
  return np::where(np::where(indices < 0, indices + depth, indices) == classes, values(1), values(0));
}

}  // namespace

void add_creation(Operators& operators) {
  operators.add("ConstantOfShape", load_constant_of_shape);
  operators.add("Range", run_range);
  operators.add("EyeLike", run_eye_like);
  operators.add("OneHot", run_one_hot);
}

}  // namespace anywarp::model
