// Rolled, tiled and repeated copies.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// Makes one axis `count` times as long, by repeating each block of the axes from `first_repeated` on.
Tensor with_blocks_repeated(const Tensor& x, std::size_t axis, std::size_t first_repeated,
                            std::size_t count) {
  const Shape& shape = x.shape();
  const Shape longer = with_extent(shape, axis, Shape(shape[axis], count).size());
  const std::size_t blocks = Shape(std::span(shape.begin(), first_repeated)).size();
  const std::size_t block = Shape(std::span(shape.begin() + first_repeated, shape.end())).size();
  const Tensor once = np::reshape(x, extents_of({blocks, 1, block}));
  return np::reshape(np::copy(np::broadcast_to(once, {blocks, count, block})), extents_of(longer));
}

/// The sum of the shifts along each axis, from 0 up to its length.
np::Extents net_shifts(const Shape& shape, const np::Extents& shifts, const std::vector<int>& axes) {
  if (shifts.size() != axes.size() && shifts.size() != 1 && axes.size() != 1)
    reject("roll: there are {} shifts for {} axes", shifts.size(), axes.size());
  np::Extents net(shape.rank());
  for (std::size_t i = 0; i < (shifts.size() == 1 ? axes.size() : shifts.size()); ++i) {
    const std::size_t axis = axis_in(axes[i % axes.size()], shape.rank());
    const i64 length = std::max<i64>(static_cast<i64>(shape[axis]), 1);
    net[axis] = (net[axis] + shifts[i % shifts.size()] % length + length) % length;
  }
  return net;
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor roll(const Tensor& x, const Extents& shifts, const Axes& axes) {
  if (!axes.chosen) return reshape(roll(flattened(x), shifts, 0), extents_of(x.shape()));
  return rotated(x, net_shifts(x.shape(), shifts, *axes.chosen));
}

Tensor tile(const Tensor& x, const Shape& repeats) {
  Tensor tiled = with_leading_axes(x, repeats.rank());
  bool is_copy = false;
  for (std::size_t from_end = 1; from_end <= repeats.rank(); ++from_end) {
    const std::size_t count = repeats[repeats.rank() - from_end];
    if (count == 1) continue;
    const std::size_t axis = tiled.rank() - from_end;
    tiled = with_blocks_repeated(tiled, axis, axis, count);
    is_copy = true;
  }
  return is_copy ? tiled : np::copy(tiled);
}

Tensor repeat(const Tensor& x, std::size_t count, std::optional<int> axis) {
  const Along along(atleast_1d(x), axis);
  return with_blocks_repeated(along.tensor, along.axis, along.axis + 1, count);
}

Tensor repeat(const Tensor& x, const Tensor& counts, std::optional<int> axis) {
  const Along along(atleast_1d(x), axis);
  if (counts.size() > 0 && counts.type().is_inexact())
    refuse(Refusal::type, "repeat: expected integers as the counts, but got {}", name_of(counts.type()));
  if (counts.rank() > 1 || (counts.size() != 1 && static_cast<i64>(counts.size()) != along.length()))
    reject("repeat: counts of shape {} do not fit an axis of {}", to_string(counts.shape()), along.length());
  if (counts.size() == 0) return np::copy(along.tensor);
  const Tensor wide = as_type(counts, DType::i64);
  const i64 least = np::min(wide).item<i64>();
  if (least < 0) reject("repeat: expected no negative count, but got {}", least);
  if (counts.size() == 1) return repeat(x, static_cast<std::size_t>(least), axis);

  const Tensor ends = cumsum(wide);
  const auto length = at_position(ends, 0, along.length() - 1).item<std::size_t>();
  const AxisMap map{along.axis, length, [&](const Tensor& positions) {
                      return searchsorted(ends, positions, SearchSide::right);
                    }};
  return remapped(along.tensor, {&map, 1});
}

Tensor resize(const Tensor& x, const Shape& shape) {
  Stream stream = x.stream();
  if (x.size() == 0) return zeros(stream, shape, x.type());
  if (x.size() == 1) return full(stream, shape, reshape(x, {}), x.type());
  const Tensor positions = arange(stream, shape.size());
  return reshape(take(x, positions, {}, IndexMode::wrap), extents_of(shape));
}

}  // namespace np
}  // namespace anywarp
