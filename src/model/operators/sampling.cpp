// Resizing images, and sampling them on grids.

#include "model/operators/sampling.hpp"

#include <cmath>

#include "model/operators/support.hpp"
#include "model/operators/windows.hpp"

namespace anywarp::model {
namespace {

nn::Interpolation interpolation_of(const Node& node, std::string_view otherwise) {
  using enum nn::Interpolation;
  const nn::Interpolation by_default = otherwise == "nearest" ? nearest : linear;
  return choice<nn::Interpolation>(node, "mode",
                                   {{otherwise, by_default},
                                    {"nearest", nearest},
                                    {"linear", linear},
                                    {"bilinear", linear},
                                    {"cubic", cubic},
                                    {"bicubic", cubic}});
}

/// Upsample, and Resize before opset 11, have only a mode.
nn::ResizeOptions resize_options(const Node& node, bool is_old) {
  using enum nn::Coordinates;
  using enum nn::Rounding;
  const nn::Interpolation mode = interpolation_of(node, "nearest");
  if (is_old) return {.mode = mode, .coordinates = asymmetric, .rounding = floor};
  return {.mode = mode,
          .coordinates = choice<nn::Coordinates>(node, "coordinate_transformation_mode",
                                                 {{"half_pixel", half_pixel},
                                                  {"half_pixel_symmetric", half_pixel_symmetric},
                                                  {"pytorch_half_pixel", pytorch_half_pixel},
                                                  {"align_corners", align_corners},
                                                  {"asymmetric", asymmetric},
                                                  {"tf_crop_and_resize", crop}}),
          .rounding = choice<nn::Rounding>(node, "nearest_mode",
                                           {{"round_prefer_floor", prefer_floor},
                                            {"round_prefer_ceil", prefer_ceil},
                                            {"floor", floor},
                                            {"ceil", ceil}}),
          .cubic_coefficient = node.attribute<double>("cubic_coeff_a", -0.75),
          .exclude_outside = flag(node, "exclude_outside"),
          .antialias = flag(node, "antialias"),
          .outside = node.attribute<double>("extrapolation_value", 0)};
}

/// Resizes some axes by their scales. Their new lengths are rounded down, after `bias` is added.
Tensor resize_by(const Tensor& x, const std::vector<int>& axes, const Floats& scales, double bias,
                 nn::ResizeOptions options) {
  require_count(scales.size(), "scales", axes.size());
  Integers extents = extents_of(x.shape());
  options.scales.assign(x.rank(), 1);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double length = static_cast<double>(extents[axes[i]]) * scales[i] + bias;
    if (!(scales[i] > 0) || !(length < 0x1p31)) reject("cannot resize by the scale {}", scales[i]);
    // A scale is a float, so the product is rounded to one: 10 times 0.7 must not fall short of 7.
    extents[axes[i]] = static_cast<i64>(length < 0x1p23 ? static_cast<float>(length) : length);
    options.scales[axes[i]] = scales[i];
  }
  return nn::resize(x, shape_from(extents), options);
}

Run load_upsample(const Node& node) {
  return [options = resize_options(node, true)](Node& run) {
    const Floats scales = run.has(1) ? run.floats(1) : run.attribute<Floats>("scales");
    run.set_output(0, resize_by(run.input(0), axes_from(0, run.shape(0).rank()), scales, 0, options));
  };
}

enum class AspectPolicy : std::uint8_t { stretch, not_larger, not_smaller };

Tensor run_resize(const Node& node, nn::ResizeOptions options, AspectPolicy policy) {
  const Tensor x = node.input(0);
  const std::vector<int> axes = axes_attribute(node);
  if (options.coordinates == nn::Coordinates::crop) {
    const Floats ends = node.floats(1);
    require_count(ends.size(), "ends of the region", 2 * axes.size());
    options.region.assign(x.rank(), {0, 1});
    for (std::size_t i = 0; i < axes.size(); ++i) options.region[axes[i]] = {ends[i], ends[i + axes.size()]};
  }
  if (!node.has(3) || node.shape(3).size() == 0) return resize_by(x, axes, node.floats(2), 0, options);

  const Integers sizes = node.integers(3);
  require_count(sizes.size(), "sizes", axes.size());
  Integers extents = extents_of(x.shape());
  Floats scales;
  for (std::size_t i = 0; i < axes.size(); ++i)
    scales.push_back(static_cast<double>(sizes[i]) /
                     static_cast<double>(std::exchange(extents[axes[i]], sizes[i])));
  if (policy == AspectPolicy::stretch) return nn::resize(x, shape_from(extents), options);
  const double scale =
      policy == AspectPolicy::not_larger ? std::ranges::min(scales) : std::ranges::max(scales);
  return resize_by(x, axes, Floats(axes.size(), scale), 0.5, options);
}

Run load_resize(const Node& node) {
  using enum AspectPolicy;
  if (node.opset() < 11) return load_upsample(node);
  const auto policy =
      choice<AspectPolicy>(node, "keep_aspect_ratio_policy",
                           {{"stretch", stretch}, {"not_larger", not_larger}, {"not_smaller", not_smaller}});
  return [=, options = resize_options(node, false)](Node& run) {
    run.set_output(0, run_resize(run, options, policy));
  };
}

/// The weight of a tap at a distance from the coordinate. The cubic filter is Keys's, with a = -0.75.
Tensor tap_weight(const Tensor& distance, nn::Interpolation mode) {
  if (mode == nn::Interpolation::nearest) return np::ones_like(distance);
  if (mode == nn::Interpolation::linear) return 1 - distance;
  constexpr double a = -0.75;
  return np::where(distance <= 1, ((a + 2) * distance - (a + 3)) * np::square(distance) + 1,
                   a * (((distance - 5) * distance + 8) * distance - 4));
}

Tensor mirrored_into(const Tensor& pixels, i64 length, Outside outside) {
  const i64 repeated = outside == Outside::mirrored_at_edges ? 1 : 0;
  const i64 period = std::max<i64>(2 * (length - 1 + repeated), 1);
  const Tensor phase = pixels % period;
  return np::minimum(phase, (period - repeated) - phase);
}

/// A grid's coordinates run from -1 to 1, between the centres of the outer pixels or between their edges.
auto load_grid_sample(const Node& node) {
  const bool aligns = flag(node, "align_corners");
  const Outside mirrored = aligns ? Outside::mirrored_at_centres : Outside::mirrored_at_edges;
  const auto outside =
      choice<Outside>(node, "padding_mode",
                      {{"zeros", Outside::zeros}, {"border", Outside::border}, {"reflection", mirrored}});
  return [=, mode = interpolation_of(node, "linear")](Node& run) {
    const Tensor x = run.input(0);
    const Tensor grid = widened(run.input(1));
    require_rank(x, "an input", 3, 5);
    require_rank(grid, "a grid", x.rank(), x.rank());
    require_count(grid.shape()[0], "grids", x.shape()[0]);
    require_count(grid.shape()[x.rank() - 1], "coordinates for each point", x.rank() - 2);
    std::vector<Tensor> coordinates;
    for (const i64 length : spatial_extents(x.shape())) {
      const Tensor unit = grid(ellipsis, -1 - std::ssize(coordinates)) + 1;
      coordinates.push_back(aligns ? unit / 2 * (length - 1) : (unit * length - 1) / 2);
    }
    const Tensor images = positions(run.stream(), extent(x, 0), 0, x.rank() - 1);
    return as_type(np::moveaxis(interpolated(x, images, coordinates, mode, outside), -1, 1), x.type());
  };
}

Tensor run_affine_grid(const Node& node) {
  const Tensor theta = widened(node.input(0));
  const Shape shape = shape_from(node.integers(1));
  const Integers lengths = spatial_extents(shape);
  const auto axes = static_cast<int>(lengths.size());
  require_shape(theta, "theta", {static_cast<i64>(shape[0]), axes, axes + 1});
  // The matrices' rows become the last axis, after those of the batch and the pixels.
  const Tensor matrices = np::expand_dims(theta, axes_from(1, 1 + lengths.size()));
  Tensor grid = matrices(ellipsis, axes);
  for (int axis = 0; axis < axes; ++axis) {
    const i64 length = lengths[axis];
    const Tensor pixels = as_type(positions(node.stream(), length, 1 + axis, grid.rank()), theta.type());
    const Tensor unit = flag(node, "align_corners") ? 2 * pixels / std::max<i64>(length - 1, 1) - 1
                                                    : (2 * pixels + 1) / length - 1;
    grid = grid + matrices(ellipsis, axes - 1 - axis) * unit;
  }
  return as_type(grid, node.type(0));
}

}  // namespace

Tensor weighted_taps(const Tensor& x, const Tensor& images, const std::vector<Tensor>& coordinates,
                     nn::Interpolation mode, Outside outside) {
  Stream stream = x.stream();
  const i64 count = mode == nn::Interpolation::nearest ? 1 : mode == nn::Interpolation::linear ? 2 : 4;
  const std::size_t rank = images.rank() + coordinates.size();
  const std::vector<int> tap_axes = axes_from(images.rank(), rank);

  std::vector<Index> index{np::expand_dims(images, tap_axes)};
  Tensor weight = np::ones(stream, {}, coordinates.front().type());
  Tensor is_inside = np::ones(stream, {}, DType::boolean);
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const auto length = static_cast<i64>(x.shape()[2 + axis]);
    const bool is_mirrored = outside >= Outside::mirrored_at_edges;
    Tensor at = np::expand_dims(coordinates[axis], tap_axes);
    if (!is_mirrored) at = np::clip(at, -count, length + count);  // An infinity would have no weights.
    const Tensor first = count == 1 ? np::rint(at) : np::floor(at) - (count / 2 - 1);
    Tensor pixels = first + as_type(positions(stream, count, tap_axes[axis], rank), at.type());
    weight = weight * tap_weight(np::abs(at - pixels), mode);
    if (outside == Outside::zeros) is_inside = is_inside & (pixels >= 0) & (pixels < length);
    if (is_mirrored) pixels = mirrored_into(pixels, length, outside);
    index.emplace_back(np::clip(np::astype(pixels, DType::i32), 0, length - 1));
  }
  const Tensor taps = as_floats(np::moveaxis(x, 1, -1).get(index));
  return np::where(is_inside(ellipsis, newaxis), taps * weight(ellipsis, newaxis), 0);
}

Tensor interpolated(const Tensor& x, const Tensor& images, const std::vector<Tensor>& coordinates,
                    nn::Interpolation mode, Outside outside) {
  const std::vector<int> tap_axes = axes_from(images.rank(), images.rank() + coordinates.size());
  return np::sum(weighted_taps(x, images, coordinates, mode, outside), tap_axes);
}

void add_sampling(Operators& operators) {
  operators.add("Resize", load_resize);
  operators.add("Upsample", load_upsample);
  operators.add("GridSample", load_grid_sample);
  operators.add("AffineGrid", run_affine_grid);
}

}  // namespace anywarp::model
