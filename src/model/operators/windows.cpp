#include "model/operators/windows.hpp"

#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

enum class AutoPad : std::uint8_t { none, same_upper, same_lower };

AutoPad auto_pad_of(const Node& node) {
  using enum AutoPad;
  return choice<AutoPad>(node, "auto_pad",
                         {{"NOTSET", none},
                          {"", none},
                          {"VALID", none},
                          {"SAME_UPPER", same_upper},
                          {"SAME_LOWER", same_lower}});
}

/// An attribute of `count` sizes, each of which is at least its default.
Integers sizes_attribute(const Node& node, std::string_view name, std::size_t count, i64 least) {
  Integers sizes = node.attribute<Integers>(name, Integers(count, least));
  require_count(sizes.size(), name, count);
  for (const i64 size : sizes) checked_size(size, name, least);
  return sizes;
}

/// An odd element goes to the end for SAME_UPPER, and otherwise to the start.
void share_padding(const Node& node, Sliding& sliding, std::size_t axis, i64 total) {
  sliding.before[axis] = auto_pad_of(node) == AutoPad::same_upper ? total / 2 : total - total / 2;
  sliding.after[axis] = total - sliding.before[axis];
}

Integers lengths_for(const Sliding& sliding, const Shape& x) {
  Integers lengths = spatial_extents(x);
  require_count(lengths.size(), "spatial axes", sliding.size.size());
  return lengths;
}

/// With `auto_pad`, the result's length is the input's over the stride, rounded up.
Sliding padded_sliding(const Node& node, const Shape& x, Integers window) {
  Sliding sliding(node, std::move(window));
  if (auto_pad_of(node) == AutoPad::none) return sliding;
  const Integers lengths = lengths_for(sliding, x);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    const i64 last_start = (lengths[axis] - 1) / sliding.stride[axis] * sliding.stride[axis];
    share_padding(node, sliding, axis, std::max<i64>(last_start + sliding.reach(axis) - lengths[axis], 0));
  }
  return sliding;
}

/// The result's length is given, or with `auto_pad` it is the input's times the stride. Where the windows do
/// not reach that far, `extra` grows.
Sliding transposed_sliding(const Node& node, const Shape& x, Integers window, Integers& extra) {
  Sliding sliding(node, std::move(window));
  if (!pads_depend_on_input(node)) return sliding;
  const Integers lengths = lengths_for(sliding, x);
  const Integers given = sizes_attribute(node, "output_shape", lengths.size(), 0);
  for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
    const i64 stride = sliding.stride[axis];
    const i64 wanted = node.has_attribute("output_shape") ? given[axis] : lengths[axis] * stride;
    const i64 excess = (lengths[axis] - 1) * stride - wanted + sliding.reach(axis) + extra[axis];
    share_padding(node, sliding, axis, std::max<i64>(excess, 0));
    extra[axis] -= std::min<i64>(excess, 0);
  }
  return sliding;
}

}  // namespace

Sliding::Sliding(const Node& node, Integers window)
    : size(std::move(window)),
      stride(sizes_attribute(node, "strides", size.size(), 1)),
      dilation(sizes_attribute(node, "dilations", size.size(), 1)),
      before(sizes_attribute(node, "pads", 2 * size.size(), 0)),
      after(before.begin() + std::ssize(size), before.end()) {
  before.resize(size.size());
  for (const i64 length : size) checked_size(length, "a window's size");
}

i64 Sliding::count(std::size_t axis, i64 length) const {
  const i64 room = before[axis] + length + after[axis] - reach(axis);
  if (room < 0) reject("a window of {} does not fit a padded axis of {}", reach(axis), room + reach(axis));
  return room / stride[axis] + 1;
}

Integers spatial_extents(const Shape& shape) {
  if (shape.rank() < 3) reject("expected a shape with spatial axes, but got {}", to_string(shape));
  Integers extents(shape.begin() + 2, shape.end());
  for (const i64 length : extents) checked_size(length, "a spatial axis", 0);
  return extents;
}

bool pads_depend_on_input(const Node& node) {
  return auto_pad_of(node) != AutoPad::none || node.has_attribute("output_shape");
}

nn::ConvOptions conv_options(const Node& node, const Shape& x, const Shape& weight, bool transposed) {
  const Integers window = spatial_extents(weight);
  if (node.attribute<Integers>("kernel_shape", window) != window)
    reject("kernel_shape does not fit weights of the shape {}", to_string(weight));
  Integers extra = transposed ? sizes_attribute(node, "output_padding", window.size(), 0) : Integers{};
  const Sliding sliding =
      transposed ? transposed_sliding(node, x, window, extra) : padded_sliding(node, x, window);
  return {.stride = sliding.stride,
          .padding = sliding.before,
          .dilation = sliding.dilation,
          .groups = static_cast<std::size_t>(size_attribute(node, "group", 1)),
          .padding_after = sliding.after,
          .transposed = transposed,
          .output_padding = extra};
}

nn::PoolOptions pool_options(const Node& node, const Shape& x) {
  const Sliding sliding = padded_sliding(node, x, node.attribute<Integers>("kernel_shape"));
  require_count(sliding.size.size(), "sizes of the window", spatial_extents(x).size());
  return {.window = sliding.size,
          .stride = sliding.stride,
          .padding = sliding.before,
          .dilation = sliding.dilation,
          .padding_after = sliding.after,
          .ceil_mode = flag(node, "ceil_mode"),
          .count_include_pad = flag(node, "count_include_pad")};
}

}  // namespace anywarp::model
