// Convolutions. The engine packs those whose weights are constants, and the rest arrive here.

#include "model/operators/sampling.hpp"
#include "model/operators/support.hpp"
#include "model/operators/windows.hpp"

namespace anywarp::model {
namespace {

Tensor run_convolution(const Node& node, bool transposed) {
  return nn::conv(node.input(0), node.input(1), node.optional(2),
                  conv_options(node, node.shape(0), node.shape(1), transposed));
}

/// A depthwise convolution over a sequence, which the last samples of the call before it precede.
auto load_causal_conv(const Node& node) {
  using enum nn::Activation::Kind;
  const auto kind =
      choice<nn::Activation::Kind>(node, "activation", {{"none", identity}, {"silu", silu}, {"swish", silu}});
  return [=, dilation = size_attribute(node, "dilation", 1)](Node& run) {
    const Tensor x = run.input(0);
    const Tensor weight = run.input(1);
    require_rank(x, "an input", 3, 3);
    const i64 history = (checked_size(extent(weight, -1), "a kernel's size") - 1) * dilation;
    const Integers state{extent(x, 0), extent(x, 1), history};
    const Tensor past = run.has(3) ? run.input(3) : np::zeros(run.stream(), shape_from(state), x.type());
    require_shape(past, "a past state", state);
    const Tensor all = np::concatenate({past, x}, 2);
    const nn::ConvOptions options{.dilation = {dilation}, .groups = x.shape()[1], .activation = {kind}};
    run.set_output(0, x.size() == 0 ? x : nn::conv(all, weight, run.optional(2), options));
    run.set_output(1, all(ellipsis, Slice{extent(x, 2)}));
  };
}

/// Where each tap of each window lies along one padded axis. It broadcasts to (taps..., windows...).
Tensor tap_positions(Stream& stream, const Sliding& sliding, std::size_t axis, i64 windows) {
  const std::size_t axes = sliding.size.size();
  return positions(stream, sliding.size[axis], static_cast<int>(axis), 2 * axes) * sliding.dilation[axis] +
         positions(stream, windows, static_cast<int>(axes + axis), 2 * axes) * sliding.stride[axis];
}

Integers followed_by(Integers first, const Integers& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

/// The taps of a deformable convolution, with the shape (N, C, taps..., windows...).
Tensor deformed_taps(const Node& node, const Sliding& sliding, const Integers& windows) {
  const Tensor x = node.input(0);
  const std::size_t axes = windows.size();
  const i64 groups = size_attribute(node, "offset_group", 1);
  const Integers grid = followed_by(sliding.size, windows);
  // Each group of channels that shares its offsets becomes an image of its own.
  const i64 images = checked_size(extent(x, 0), "a batch", 0) * groups;
  const Tensor parts =
      np::reshape(x, followed_by({images, extent(x, 1) / groups}, spatial_extents(x.shape())));
  const auto taps = static_cast<i64>(shape_from(sliding.size).size());
  const Tensor offsets =
      np::reshape(widened(node.input(2)), followed_by({images, taps, std::ssize(windows)}, windows));
  std::vector<Tensor> coordinates;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const Tensor regular = tap_positions(node.stream(), sliding, axis, windows[axis]) - sliding.before[axis];
    const Tensor offset = np::reshape(offsets(Slice{}, Slice{}, axis), followed_by({images}, grid));
    coordinates.push_back(as_type(regular, offset.type()) + offset);
  }
  Tensor values = interpolated(parts, positions(node.stream(), images, 0, 1 + grid.size()), coordinates,
                               nn::Interpolation::linear, Outside::zeros);
  if (node.has(4))
    values = values * widened(np::reshape(node.input(4), followed_by({images}, grid)))(ellipsis, newaxis);
  return np::reshape(np::moveaxis(values, -1, 1), followed_by({extent(x, 0), extent(x, 1)}, grid));
}

/// The taps are stored, and then multiplied by the weights.
Tensor run_deform_conv(const Node& node) {
  const Tensor weight = node.input(1);
  const Integers lengths = spatial_extents(node.shape(0));
  if (lengths.size() > 2) node.refuse(fmt::format("{} spatial axes", lengths.size()));
  const Sliding sliding(node, spatial_extents(weight.shape()));
  require_count(sliding.size.size(), "spatial axes of the weights", lengths.size());
  Integers windows;
  for (std::size_t axis = 0; axis < lengths.size(); ++axis)
    windows.push_back(sliding.count(axis, lengths[axis]));

  const Tensor taps = as_type(deformed_taps(node, sliding, windows), weight.type());
  const Tensor rows = as_matrix(weight, 1);
  const i64 groups = size_attribute(node, "group", 1);
  const auto [batch, outputs, depth] = std::array{extent(taps, 0), extent(rows, 0), extent(rows, 1)};
  const auto pixels = static_cast<i64>(shape_from(windows).size());
  const Tensor sums = np::matmul(np::reshape(rows, {groups, outputs / groups, depth}),
                                 np::reshape(taps, {batch, groups, depth, pixels}));
  const Tensor result = np::reshape(sums, followed_by({batch, outputs}, windows));
  return node.has(3) ? result + along_axis(node.input(3), 1, result.rank()) : result;
}

/// Adds each column to the window that it stands for, in an image with its padding, and then cuts that off.
Tensor run_col2im(const Node& node) {
  const Tensor columns = node.input(0);
  require_rank(columns, "an input", 3, 3);
  const Integers image = node.integers(1);
  const Sliding sliding(node, node.integers(2));
  const std::size_t axes = image.size();
  require_count(sliding.size.size(), "sizes of a block", axes);
  if (axes < 1 || axes > 3) node.refuse(fmt::format("{} spatial axes", axes));

  const auto taps = static_cast<i64>(shape_from(sliding.size).size());
  Integers padded{extent(columns, 0), extent(columns, 1) / taps};
  Integers unfolded = followed_by(padded, sliding.size);
  std::vector<Index> windows(2, Slice{});
  std::vector<Index> inside(2, Slice{});
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const i64 end = sliding.before[axis] + checked_size(image[axis], "an image's size", 0);
    padded.push_back(end + sliding.after[axis]);
    inside.emplace_back(Slice{sliding.before[axis], end});
    unfolded.push_back(sliding.count(axis, image[axis]));
    windows.emplace_back(tap_positions(node.stream(), sliding, axis, unfolded.back()));
  }
  const Tensor values = np::reshape(columns, unfolded);
  const Tensor sums = np::zeros(node.stream(), shape_from(padded), columns.type());
  np::apply_at(Ufunc::add, sums, windows, values);
  return sums.get(inside);
}

}  // namespace

void add_convolutions(Operators& operators) {
  constexpr Traits product{.is_product = true};
  operators.add("Conv", [](Node& node) { return run_convolution(node, false); }, product);
  operators.add("ConvTranspose", [](Node& node) { return run_convolution(node, true); }, product);
  operators.add("CausalConvWithState", load_causal_conv, product);
  operators.add("DeformConv", run_deform_conv);
  operators.add("Col2Im", run_col2im);
}

}  // namespace anywarp::model
