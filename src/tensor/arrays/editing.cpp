// Copies with parts of an axis left out or put in.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

[[noreturn]] void refuse_position(const char* name, i64 position, const Along& along) {
  refuse(Refusal::index, "{}: index {} is outside an axis of {}", name, position, along.length());
}

Tensor inserted_once(const Along& along, i64 position, const Tensor& values) {
  if (position < -along.length() || position > along.length()) refuse_position("insert", position, along);
  const Tensor& x = along.tensor;
  const Tensor block =
      np::broadcast_to(values, with_extent(x.shape(), along.axis, values.shape()[along.axis]));
  const std::vector<Tensor> sides = np::split_at(x, {position}, along.signed_axis());
  return np::concatenate({sides[0], block, sides[1]}, along.signed_axis());
}

Tensor inserted_at_each(const Along& along, const Tensor& positions, const Tensor& values) {
  if (positions.size() == 0) return np::copy(along.tensor);
  const auto [low, high] = range_of(positions);
  if (low < -along.length()) refuse_position("insert", low, along);
  if (high > along.length()) refuse_position("insert", high, along);
  const Tensor& x = along.tensor;
  Stream stream = x.stream();
  const std::size_t old_length = x.shape()[along.axis];
  const std::size_t length = old_length + positions.size();

  // An old element moves up by the number of new ones before it, and so does a new one.
  const Tensor from_start = np::where(positions < 0, positions + old_length, positions);
  const Tensor old_places = np::arange(stream, old_length);
  const Tensor old_moves = np::searchsorted(np::sort(from_start), old_places, np::SearchSide::right);
  const Tensor new_moves = np::argsort(np::argsort(from_start));
  Tensor result = np::empty(stream, with_extent(x.shape(), along.axis, length), x.type());
  result.set(along.index(positions_below(old_places + old_moves, length)), x);
  result.set(along.index(positions_below(from_start + new_moves, length)), values);
  return result;
}

/// The integers that a slice or a tensor stands for.
Tensor insertion_points(const Along& along, const Index& where) {
  Stream stream = along.tensor.stream();
  if (const auto* part = std::get_if<Slice>(&where))
    return slice_along(np::arange(stream, along.tensor.shape()[along.axis]), 0, *part);
  const auto* given = std::get_if<Tensor>(&where);
  if (given == nullptr || given->rank() > 1) reject("insert: expected a position, a slice or a vector");
  if (given->type().is_boolean()) return np::flatnonzero(*given);
  if (given->size() > 0 && given->type().is_inexact())
    refuse(Refusal::index, "insert: expected integers as the positions, but got {}", name_of(given->type()));
  return as_type(*given, DType::i64);
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor erase(const Tensor& x, const Index& which, std::optional<int> axis) {
  const Along along(x, axis);
  if (const auto* position = std::get_if<i64>(&which)) {
    if (*position < -along.length() || *position >= along.length())
      refuse_position("delete", *position, along);
    const i64 first = *position < 0 ? *position + along.length() : *position;
    const std::vector<Tensor> parts = split_at(along.tensor, {first, first + 1}, along.signed_axis());
    return concatenate({parts[0], parts[2]}, along.signed_axis());
  }
  const Shape line(along.length());
  if (const auto* given = std::get_if<Tensor>(&which)) {
    if (given->type().is_boolean()) {
      if (given->shape() != line)
        reject("delete: a mask of shape {} does not fit an axis of {}", to_string(given->shape()), line[0]);
      return compress(!*given, along.tensor, along.signed_axis());
    }
    if (given->size() == 0) return np::copy(along.tensor);
  }
  Stream stream = x.stream();
  const Tensor kept = ones(stream, line, DType::boolean);
  kept.set({which}, false);
  return compress(kept, along.tensor, along.signed_axis());
}

Tensor insert(const Tensor& x, const Index& where, const Tensor& values, std::optional<int> axis) {
  const Along along(x, axis);
  const Tensor block = with_leading_axes(as_type(values, x.type()), along.tensor.rank());
  // With a single number as the position, the first axis of the values is the one that is inserted along.
  if (const auto* position = std::get_if<i64>(&where))
    return inserted_once(along, *position, moveaxis(block, 0, along.signed_axis()));
  const Tensor positions = insertion_points(along, where);
  if (positions.rank() == 0) return insert(x, positions.item<i64>(), values, axis);
  if (positions.size() == 1) return inserted_once(along, positions.item<i64>(), block);
  return inserted_at_each(along, positions, block);
}

}  // namespace np
}  // namespace anywarp
