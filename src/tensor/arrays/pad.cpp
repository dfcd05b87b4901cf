// Borders around a tensor.

#include <ranges>

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/statistics.hpp"
#include "tensor/arrays/axes.hpp"
#include "tensor/core/order.hpp"

namespace anywarp {
namespace tensor {
namespace {

using np::Padding;
using np::PadMode;

/// What is added to one axis.
struct Border {
  std::size_t padded_length() const { return width.before + length + width.after; }

  std::size_t axis;
  /// Of the tensor inside it.
  std::size_t length;
  Padding width;
  TensorArg value_before;
  TensorArg value_after;
};

/// Those of the axes that grow.
std::vector<Border> borders_of(const Shape& shape, const std::vector<Padding>& widths,
                               const std::vector<TensorArg>& values) {
  if (widths.size() != 1 && widths.size() != shape.rank())
    reject("pad: there are {} widths for {} axes", widths.size(), shape.rank());
  if (values.size() > 2 && values.size() != 2 * shape.rank())
    reject("pad: there are {} values for {} axes", values.size(), shape.rank());
  const auto value = [&](std::size_t side) {
    return values.empty() ? TensorArg(0) : values[side % values.size()];
  };
  std::vector<Border> borders;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    const Padding width = widths[axis % widths.size()];
    // A shape refuses an extent that is negative or huge, so that the sum of three cannot overflow.
    if (Shape(width.before).size() + Shape(width.after).size() == 0) continue;
    borders.push_back({axis, shape[axis], width, value(2 * axis), value(2 * axis + 1)});
  }
  return borders;
}

/// Where each element of a padded axis comes from. It divides only if a border is wider than one image.
Tensor source_of(const Tensor& positions, const Border& border, PadMode mode) {
  const std::size_t length = border.length;
  const std::size_t widest = std::max(border.width.before, border.width.after);
  const Tensor inside = positions - border.width.before;
  if (mode == PadMode::edge || length == 1) return np::clip(inside, 0, length - 1);
  if (mode == PadMode::wrap) {
    if (widest > length) return inside % length;
    return np::where(inside < 0, inside + length, np::where(inside >= length, inside - length, inside));
  }
  // A symmetric border repeats the element at the edge, and a reflected one does not.
  const int repeated = mode == PadMode::symmetric ? 1 : 0;
  const std::size_t period = 2 * (length - 1 + repeated);
  Tensor mirrored = np::maximum(inside, -repeated - inside);
  if (widest >= length) mirrored = mirrored % period;
  return np::minimum(mirrored, (period - repeated) - mirrored);
}

Tensor gathered_borders(const Tensor& x, const std::vector<Border>& borders, PadMode mode) {
  std::vector<AxisMap> maps;
  for (const Border& border : borders) {
    maps.push_back({border.axis, border.padded_length(),
                    [&](const Tensor& positions) { return source_of(positions, border, mode); }});
  }
  return remapped(x, maps);
}

Tensor constant_borders(const Tensor& x, const std::vector<Border>& borders) {
  Shape shape = x.shape();
  for (const Border& border : borders) shape = with_extent(shape, border.axis, border.padded_length());
  Tensor padded = empty_ordered_as(x, shape, x.type());
  std::vector<Tensor> nested{padded};
  for (const Border& border : std::views::reverse(borders)) {
    const auto start = static_cast<i64>(border.width.before);
    nested.push_back(
        slice_along(nested.back(), border.axis, {start, start + static_cast<i64>(border.length)}));
  }
  nested.back().assign(x);
  // Where borders meet, the later axis has its way.
  for (const Border& border : borders) {
    nested.pop_back();
    const auto start = static_cast<i64>(border.width.before);
    slice_along(nested.back(), border.axis, {0, start}).assign(border.value_before);
    slice_along(nested.back(), border.axis, {start + static_cast<i64>(border.length)})
        .assign(border.value_after);
  }
  return padded;
}

Tensor with_ramps(const Tensor& x, const Border& border) {
  Stream stream = x.stream();
  const auto axis = static_cast<int>(border.axis);
  const auto ramp = [&](const TensorArg& end, std::size_t edge, std::size_t width) {
    const Tensor inner = at_position(x, border.axis, static_cast<i64>(edge));
    return np::linspace(stream, end, inner, width, {.endpoint = false, .type = x.type(), .axis = axis});
  };
  const Tensor before = ramp(border.value_before, 0, border.width.before);
  const Tensor after = ramp(border.value_after, border.length - 1, border.width.after);
  return np::concatenate({before, x, np::flip(after, axis)}, axis);
}

Tensor statistic_of(const Tensor& x, int axis, PadMode mode) {
  if (mode == PadMode::maximum) return np::max(x, axis, {.keepdims = true});
  if (mode == PadMode::minimum) return np::min(x, axis, {.keepdims = true});
  Tensor middle = mode == PadMode::mean ? np::mean(x, axis, {.keepdims = true}) : np::median(x, axis, true);
  return x.type().is_integer() ? np::rint(middle) : middle;
}

Tensor with_totals(const Tensor& x, const Border& border, PadMode mode) {
  const auto axis = static_cast<int>(border.axis);
  const Tensor total = statistic_of(x, axis, mode);
  const auto side = [&](std::size_t width) {
    return np::broadcast_to(as_type(total, x.type()), with_extent(x.shape(), border.axis, width));
  };
  return np::concatenate({side(border.width.before), x, side(border.width.after)}, axis);
}

}  // namespace
}  // namespace tensor

Tensor np::pad(const Tensor& x, const std::vector<Padding>& widths, PadMode mode,
               const std::vector<TensorArg>& values) {
  using namespace tensor;
  const std::vector<Border> borders = borders_of(x.shape(), widths, values);
  if (borders.empty()) return np::astype(x, x.type());
  if (mode == PadMode::constant) return constant_borders(x, borders);
  for (const Border& border : borders) {
    if (border.length == 0) reject("pad: axis {} is empty, so only a constant can extend it", border.axis);
  }
  if (mode <= PadMode::symmetric) return gathered_borders(x, borders, mode);
  Tensor padded = x;
  for (const Border& border : borders)
    padded = mode == PadMode::linear_ramp ? with_ramps(padded, border) : with_totals(padded, border, mode);
  return padded;
}

}  // namespace anywarp
