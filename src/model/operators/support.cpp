#include "model/operators/support.hpp"

#include <fmt/ranges.h>

namespace anywarp::model {

bool flag(const Node& node, std::string_view name, bool otherwise) {
  return node.attribute<i64>(name, otherwise ? 1 : 0) != 0;
}

i64 checked_size(i64 size, std::string_view name, i64 least) {
  if (size < least || size > most_size)
    reject("expected {} from {} to {}, but got {}", name, least, most_size, size);
  return size;
}

i64 size_attribute(const Node& node, std::string_view name, std::optional<i64> otherwise, i64 least) {
  return otherwise && !node.has_attribute(name) ? *otherwise
                                                : checked_size(node.attribute<i64>(name), name, least);
}

std::optional<Integers> input_or_attribute(const Node& node, std::size_t index, std::string_view name) {
  if (node.has(index)) return node.integers(index);
  if (node.has_attribute(name)) return node.attribute<Integers>(name);
  return std::nullopt;
}

int checked_axis(i64 axis, std::size_t rank) {
  const auto count = static_cast<i64>(rank);
  if (axis < -count || axis >= count) reject("axis {} is out of bounds for {} axes", axis, rank);
  return static_cast<int>(axis < 0 ? axis + count : axis);
}

int axis_attribute(const Node& node, i64 otherwise) {
  return checked_axis(node.attribute<i64>("axis", otherwise), node.shape(0).rank());
}

std::vector<int> checked_axes(const std::optional<Integers>& axes, std::size_t rank) {
  std::vector<int> checked;
  for (std::size_t i = 0; i < (axes ? axes->size() : rank); ++i) {
    const int axis = axes ? checked_axis((*axes)[i], rank) : static_cast<int>(i);
    if (std::ranges::find(checked, axis) != checked.end()) reject("axis {} is repeated", axis);
    checked.push_back(axis);
  }
  return checked;
}

std::vector<int> axes_attribute(const Node& node) {
  const std::size_t rank = node.shape(0).rank();
  return node.has_attribute("axes") ? checked_axes(node.attribute<Integers>("axes"), rank)
                                    : axes_from(0, rank);
}

void require_rank(const Tensor& x, std::string_view name, std::size_t least, std::size_t most) {
  if (x.rank() >= least && x.rank() <= most) return;
  const std::string ranks = least == most ? std::to_string(least) : fmt::format("{} to {}", least, most);
  reject("expected {} with {} axes, but got the shape {}", name, ranks, to_string(x.shape()));
}

void require_shape(const Tensor& x, std::string_view name, const Integers& extents) {
  if (extents_of(x.shape()) != extents)
    reject("expected {} of the shape ({}), but got {}", name, fmt::join(extents, ", "), to_string(x.shape()));
}

void require_count(std::size_t count, std::string_view name, std::size_t expected) {
  if (count != expected) reject("expected {} {}, but got {}", expected, name, count);
}

i64 extent(const Tensor& x, int axis) { return static_cast<i64>(x.shape()[checked_axis(axis, x.rank())]); }

Tensor as_matrix(const Tensor& x, std::size_t axis) {
  const std::span extents(x.shape().begin(), x.rank());
  return np::reshape(x, extents_of({Shape(extents.first(axis)).size(), Shape(extents.subspan(axis)).size()}));
}

Tensor along_axis(const Tensor& vector, int axis, std::size_t rank) {
  Integers extents(rank, 1);
  extents[checked_axis(axis, rank)] = static_cast<i64>(vector.size());
  return np::reshape(vector, extents);
}

Tensor positions(Stream& stream, i64 count, int axis, std::size_t rank) {
  return along_axis(np::arange(stream, static_cast<std::size_t>(count)), axis, rank);
}

Tensor indices_input(const Node& node, std::size_t index) {
  if (!node.type(index).is_integer())
    reject("expected integers as input {}, but got {}", index, name_of(node.type(index)));
  return node.input(index);
}

Tensor as_floats(const Tensor& x) { return x.type().is_inexact() ? widened(x) : np::astype(x, DType::f32); }

std::pair<TensorArg, TensorArg> limits_of(NumberType type) {
  if (type.is_boolean()) return {false, true};
  return visit_dtype(type.part, []<class T>(T) -> std::pair<TensorArg, TensorArg> {
    using Host = std::conditional_t<Float<T>, double, T>;
    return {static_cast<Host>(std::numeric_limits<T>::lowest()),
            static_cast<Host>(std::numeric_limits<T>::max())};
  });
}

}  // namespace anywarp::model
