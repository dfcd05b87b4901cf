// Views of the consecutive parts of an axis.

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp::np {

using namespace tensor;

std::vector<Tensor> split_at(const Tensor& x, const Extents& positions, int axis) {
  const std::size_t along = axis_in(axis, x.rank());
  std::vector<Tensor> parts;
  i64 start = 0;
  for (const i64 stop : positions) {
    parts.push_back(slice_along(x, along, {start, stop}));
    start = stop;
  }
  parts.push_back(slice_along(x, along, {start}));
  return parts;
}

std::vector<Tensor> array_split(const Tensor& x, std::size_t parts, int axis) {
  if (parts == 0) reject("split: expected one or more parts");
  const std::size_t length = x.shape()[axis_in(axis, x.rank())];
  Extents positions;
  for (std::size_t part = 1; part < parts; ++part)
    positions.push_back(static_cast<i64>(part * (length / parts) + std::min(part, length % parts)));
  return split_at(x, positions, axis);
}

std::vector<Tensor> split(const Tensor& x, std::size_t parts, int axis) {
  const std::size_t length = x.shape()[axis_in(axis, x.rank())];
  if (parts > 0 && length % parts != 0) reject("split: an axis of {} has no {} equal parts", length, parts);
  return array_split(x, parts, axis);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  const Along along(x, axis);
  std::vector<Tensor> parts;
  for (i64 position = 0; position < along.length(); ++position)
    parts.push_back(at_position(x, along.axis, position));
  return parts;
}

}  // namespace anywarp::np
