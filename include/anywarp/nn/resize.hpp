#pragma once

#include "anywarp/nn/convolution.hpp"

namespace anywarp::nn {

enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// Where element `i` of a result's axis lies in the input. These are ONNX's
/// `coordinate_transformation_mode`s.
enum class Coordinates : std::uint8_t {
  /// `(i + 0.5) / scale - 0.5`.
  half_pixel,
  /// The same, but centred where the result's length was rounded.
  half_pixel_symmetric,
  /// As `half_pixel`, but 0 if the result's length is one.
  pytorch_half_pixel,
  /// The first elements coincide, and so do the last.
  align_corners,
  /// `i / scale`.
  asymmetric,
  /// As `align_corners`, within a region. This is ONNX's `tf_crop_and_resize`.
  crop,
};

/// How `Interpolation::nearest` makes a coordinate whole. The first two differ in their ties.
enum class Rounding : std::uint8_t { prefer_floor, prefer_ceil, floor, ceil };

/// The defaults are those of ONNX's Resize.
struct ResizeOptions {
  Interpolation mode = Interpolation::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::prefer_floor;
  /// One for each axis of `x`. By default a scale is the result's length over the input's.
  std::vector<double> scales{};
  double cubic_coefficient = -0.75;
  /// Taps outside the input then get no weight, and the others share it. Otherwise they take the edge.
  bool exclude_outside = false;
  /// Widens a linear or cubic filter along the axes that shrink.
  bool antialias = false;
  /// For `Coordinates::crop`: the start and the end along each axis of `x`, where 0 is its first element and
  /// 1 its last, and the value of what lies outside `x`.
  std::vector<std::pair<double, double>> region{};
  double outside = 0;
};

/// Resamples any axes of `x` to give this shape. The result has the type and the layout of `x`. Integers are
/// interpolated as floats, and rounded to the nearest.
Tensor resize(const Tensor& x, const Shape& shape, const ResizeOptions& options = {});

/// The gradient with respect to `x`, from `grad`, which is that of the result.
Tensor resize_gradient(const Tensor& grad, const Shape& input_shape, const ResizeOptions& options = {});

/// PyTorch's modes, of which "bilinear" and "trilinear" are `linear`, and "bicubic" is `cubic`.
enum class InterpolateMode : std::uint8_t { nearest, nearest_exact, linear, cubic, area };

struct InterpolateOptions {
  /// Of the spatial axes. Exactly one of these two is given, for each axis or for all.
  PerAxis size{};
  std::vector<double> scale_factor{};
  InterpolateMode mode = InterpolateMode::nearest;
  bool align_corners = false;
  /// The factors then only choose the size.
  bool recompute_scale_factor = false;
  bool antialias = false;
};

/// PyTorch's `interpolate`, of a tensor of the shape (N, C, spatial...).
Tensor interpolate(const Tensor& x, const InterpolateOptions& options);
Tensor interpolate_gradient(const Tensor& grad, const Shape& input_shape, const InterpolateOptions& options);

}  // namespace anywarp::nn
