// The same elements in another shape, and parts of tensors. Most results are views.

#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

/// For an input that earlier opsets have as an attribute, and that is not optional.
Integers required_integers(const Node& node, std::size_t index, std::string_view name) {
  return node.has_attribute(name) ? node.attribute<Integers>(name) : node.integers(index);
}

Tensor run_reshape(const Node& node) {
  Integers extents = required_integers(node, 1, "shape");
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 0 && !flag(node, "allowzero")) extents[axis] = static_cast<i64>(node.shape(0)[axis]);
  }
  return np::reshape(node.input(0), extents);
}

Tensor run_flatten(const Node& node) {
  const std::size_t rank = node.shape(0).rank();
  const bool is_after_last = node.attribute<i64>("axis", 1) == static_cast<i64>(rank);
  return as_matrix(node.input(0), is_after_last ? rank : static_cast<std::size_t>(axis_attribute(node, 1)));
}

Tensor run_squeeze(const Node& node) {
  const Tensor x = node.input(0);
  const std::optional<Integers> axes = input_or_attribute(node, 1, "axes");
  return axes && !axes->empty() ? np::squeeze(x, checked_axes(axes, x.rank())) : np::squeeze(x);
}

Tensor run_unsqueeze(const Node& node) {
  const Integers axes = required_integers(node, 1, "axes");
  return np::expand_dims(node.input(0), checked_axes(axes, node.shape(0).rank() + axes.size()));
}

Tensor run_transpose(const Node& node) {
  const Tensor x = node.input(0);
  if (!node.has_attribute("perm")) return np::transpose(x);
  return np::transpose(x, checked_axes(node.attribute<Integers>("perm"), x.rank()));
}

Tensor run_tile(const Node& node) {
  require_count(node.inputs(), "inputs", 2);
  require_count(node.shape(1).size(), "repeats", node.shape(0).rank());
  return np::tile(node.input(0), shape_from(node.integers(1)));
}

void run_split(Node& node) {
  const Tensor x = node.input(0);
  const int axis = axis_attribute(node, 0);
  const i64 length = extent(x, axis);
  const std::optional<Integers> lengths = input_or_attribute(node, 1, "split");
  if (lengths) require_count(lengths->size(), "lengths", node.outputs());
  i64 start = 0;
  for (std::size_t part = 0; part < node.outputs(); ++part) {
    const auto even = static_cast<i64>(ceil_div(x.shape()[axis], node.outputs()));
    const i64 count = lengths ? (*lengths)[part] : std::min(even, length - start);
    if (count < 0 || count > length - start) reject("the parts do not fit an axis of length {}", length);
    node.set_output(part, slice_along(x, axis, {start, start + count}));
    start += count;
  }
  if (start != length) reject("the parts have {} elements, but the axis has {}", start, length);
}

Tensor run_slice(const Node& node) {
  Tensor x = node.input(0);
  const Integers starts = required_integers(node, 1, "starts");
  const Integers ends = required_integers(node, 2, "ends");
  const std::optional<Integers> named = input_or_attribute(node, 3, "axes");
  const std::vector<int> axes = checked_axes(named, named ? x.rank() : std::min(starts.size(), x.rank()));
  const Integers steps = node.has(4) ? node.integers(4) : Integers(starts.size(), 1);
  require_count(ends.size(), "ends", starts.size());
  require_count(axes.size(), "axes", starts.size());
  require_count(steps.size(), "steps", starts.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    // Unlike Python's, a slice that runs backward from before the first element takes that element.
    x = slice_along(x, axes[i], {std::max(starts[i], -extent(x, axes[i])), ends[i], steps[i]});
  }
  return x;
}

/// Adds to both ends of some axes. A negative width takes away.
Tensor crop_and_pad(Tensor x, const std::vector<int>& axes, const Integers& widths, np::PadMode mode,
                    const TensorArg& value) {
  require_count(widths.size(), "pads", 2 * axes.size());
  std::vector<np::Padding> added(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const i64 length = extent(x, axes[i]);
    const auto width = [&](std::size_t place) { return checked_size(widths[place], "a pad", -most_size); };
    // The result runs from `start` to `stop` along the input's axis, and either may lie outside that.
    const i64 start = -width(i);
    const i64 stop = length + width(i + axes.size());
    if (stop < start) reject("the pads take more than all {} elements of axis {}", length, axes[i]);
    x = slice_along(x, axes[i], {std::max<i64>(start, 0), std::max<i64>(stop, 0)});
    const i64 before = std::clamp<i64>(-start, 0, stop - start);
    added[axes[i]] = {static_cast<std::size_t>(before),
                      static_cast<std::size_t>(stop - start - before - extent(x, axes[i]))};
  }
  const bool grows = std::ranges::any_of(widths, [](i64 width) { return width > 0; });
  return grows ? np::pad(x, added, mode, {value}) : x;
}

auto load_pad(const Node& node) {
  using enum np::PadMode;
  const auto mode = choice<np::PadMode>(
      node, "mode", {{"constant", constant}, {"reflect", reflect}, {"edge", edge}, {"wrap", wrap}});
  return [=](Node& run) {
    const Tensor x = run.input(0);
    const Tensor value = run.has(2)
                             ? np::reshape(run.input(2), {})
                             : np::full(run.stream(), {}, run.attribute<double>("value", 0), DType::f32);
    return crop_and_pad(x, checked_axes(input_or_attribute(run, 3, "axes"), x.rank()),
                        required_integers(run, 1, "pads"), mode, value);
  };
}

Tensor run_center_crop_pad(const Node& node) {
  const Tensor x = node.input(0);
  const Integers lengths = node.integers(1);
  const std::vector<int> axes = axes_attribute(node);
  require_count(lengths.size(), "lengths", axes.size());
  Integers widths(2 * axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const i64 growth = checked_size(lengths[i], "a length", 0) - extent(x, axes[i]);
    widths[i] = growth / 2;
    widths[i + axes.size()] = growth - growth / 2;
  }
  return crop_and_pad(x, axes, widths, np::PadMode::constant, 0);
}

/// Whether the channels are ordered by their place in a block first, and by their depth second.
bool is_block_major(const Node& node) { return choice<bool>(node, "mode", {{"DCR", true}, {"CRD", false}}); }

auto load_depth_to_space(const Node& node) {
  return [side = size_attribute(node, "blocksize"), blocks_first = is_block_major(node)](Node& run) {
    const Tensor x = run.input(0);
    require_rank(x, "an input", 4, 4);
    const auto [n, c, h, w] =
        std::array{extent(x, 0), extent(x, 1) / (side * side), extent(x, 2), extent(x, 3)};
    const Tensor blocks = blocks_first
                              ? np::transpose(np::reshape(x, {n, side, side, c, h, w}), {0, 3, 4, 1, 5, 2})
                              : np::transpose(np::reshape(x, {n, c, side, side, h, w}), {0, 1, 4, 2, 5, 3});
    return np::reshape(blocks,
                       {n, c, checked_size(h, "a height", 0) * side, checked_size(w, "a width", 0) * side});
  };
}

auto load_space_to_depth(const Node& node) {
  return [side = size_attribute(node, "blocksize"), blocks_first = is_block_major(node)](Node& run) {
    const Tensor x = run.input(0);
    require_rank(x, "an input", 4, 4);
    const auto [n, c, h, w] =
        std::array{extent(x, 0), extent(x, 1), extent(x, 2) / side, extent(x, 3) / side};
    const Tensor blocks = np::reshape(x, {n, c, h, side, w, side});
    const np::Axes order = blocks_first ? np::Axes{0, 3, 5, 1, 2, 4} : np::Axes{0, 1, 3, 5, 2, 4};
    return np::reshape(np::transpose(blocks, order),
                       {n, static_cast<i64>(Shape(c, side, side).size()), h, w});
  };
}

Tensor run_trilu(const Node& node) {
  const Tensor x = node.input(0);
  require_rank(x, "an input", 2);
  const i64 diagonal = std::clamp<i64>(node.has(1) ? node.integer(1) : 0, -extent(x, -2), extent(x, -1));
  return flag(node, "upper", true) ? np::triu(x, diagonal) : np::tril(x, diagonal);
}

}  // namespace

void add_shapes(Operators& operators) {
  operators.add("Reshape", run_reshape);
  operators.add("Flatten", run_flatten);
  operators.add("Squeeze", run_squeeze);
  operators.add("Unsqueeze", run_unsqueeze);
  operators.add("Transpose", run_transpose);
  operators.add("Expand", [](Node& node) {
    return np::broadcast_to(node.input(0), np::broadcast_shapes(node.shape(0), shape_from(node.integers(1))));
  });
  operators.add("Tile", run_tile);
  operators.add("Concat",
                [](Node& node) { return np::concatenate(node.all_inputs(), axis_attribute(node, 1)); });
  operators.add("Split", run_split);
  operators.add("Slice", run_slice);
  operators.add("Pad", load_pad);
  operators.add("CenterCropPad", run_center_crop_pad);
  operators.add("DepthToSpace", load_depth_to_space);
  operators.add("SpaceToDepth", load_space_to_depth);
  operators.add("Trilu", run_trilu);
}

}  // namespace anywarp::model
