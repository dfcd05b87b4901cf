// Functions of integers that must lie within a length: positions, coordinates and the numbers of choices.

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// Integers as `i64`, from 0 up to `length`. Unlike an index, a negative one does not count from the end.
Tensor confined(const char* name, const Tensor& given, std::size_t length, np::IndexMode mode) {
  if (given.size() == 0) return as_type(given, DType::i64);
  if (given.type().is_inexact())
    refuse(Refusal::type, "{}: expected integers, but got {}", name, name_of(given.type()));
  Tensor wide = as_type(given, DType::i64);
  if (length > 0 && mode == np::IndexMode::wrap) return wide % length;
  if (length > 0 && mode == np::IndexMode::clip) return np::clip(wide, 0, length - 1);
  const auto [low, high] = range_of(given.type().is_boolean() ? wide : given);
  if (low >= 0 && high < static_cast<i64>(length)) return wide;
  // That range may only have been a bound.
  for (const i64 extreme : {np::min(wide).item<i64>(), np::max(wide).item<i64>()}) {
    if (extreme < 0 || extreme >= static_cast<i64>(length))
      reject("{}: {} is outside a length of {}", name, extreme, length);
  }
  return wide;
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor ravel_multi_index(const std::vector<Tensor>& coordinates, const Shape& shape, IndexMode mode) {
  if (coordinates.empty() || coordinates.size() != shape.rank())
    reject("ravel_multi_index: there are {} coordinates for shape {}", coordinates.size(), to_string(shape));
  Tensor positions = np::copy(confined("ravel_multi_index", coordinates[0], shape[0], mode));
  for (std::size_t axis = 1; axis < shape.rank(); ++axis)
    positions = positions * shape[axis] + confined("ravel_multi_index", coordinates[axis], shape[axis], mode);
  return positions_below(positions, shape.size());
}

std::vector<Tensor> unravel_index(const Tensor& positions, const Shape& shape) {
  Tensor rest = confined("unravel_index", positions, shape.size(), IndexMode::raise);
  std::vector<Tensor> coordinates(shape.rank());
  for (std::size_t axis = shape.rank(); axis-- > 0;) {
    coordinates[axis] = positions_below(rest % shape[axis], shape[axis]);
    if (axis > 0) rest = floor_divide(rest, shape[axis]);
  }
  return coordinates;
}

Tensor choose(const Tensor& which, const std::vector<Tensor>& choices, IndexMode mode) {
  if (choices.empty()) reject("choose: expected one or more choices");
  const Tensor numbers = confined("choose", which, choices.size(), mode);
  std::vector<Tensor> conditions;
  for (std::size_t number = 0; number < choices.size(); ++number) conditions.push_back(numbers == number);
  return select(conditions, {choices.begin(), choices.end()}, false);
}

Tensor argwhere(const Tensor& x) {
  if (x.rank() == 0) return slice_along(argwhere(atleast_1d(x)), 1, {0, 0});
  return stack(nonzero(x), 1);
}

}  // namespace np
}  // namespace anywarp
