#include "anywarp/nn/resize.hpp"

#include <cmath>

#include "anywarp/nn/pooling.hpp"
#include "tensor/nn/operands.hpp"
#include "tensor/nn/resampling.hpp"
#include "tensor/nn/windows.hpp"

namespace anywarp::nn {
namespace {

using namespace tensor;

/// So that the places in a table fit its words.
constexpr std::size_t longest_resized_axis = 1 << 24;

void require_resizable(std::string_view op, const Shape& input, const Shape& result,
                       const ResizeOptions& options) {
  const std::size_t rank = input.rank();
  if (result.rank() != rank || (input.size() == 0 && result.size() != 0))
    reject("{}: cannot take the shape {} to {}", op, to_string(input), to_string(result));
  if (!options.scales.empty() && options.scales.size() != rank)
    reject("{}: expected a scale for each of {} axes, but got {}", op, rank, options.scales.size());
  for (const double scale : options.scales) {
    if (!std::isfinite(scale) || scale <= 0) reject("{}: expected positive scales, but got {}", op, scale);
  }
  if (!std::isfinite(options.cubic_coefficient))
    reject("{}: the cubic's coefficient is {}", op, options.cubic_coefficient);
  if (options.coordinates != Coordinates::crop) return;
  if (options.region.size() != rank)
    reject("{}: expected a region along each of {} axes, but got {}", op, rank, options.region.size());
  for (const auto& [start, end] : options.region) {
    if (!std::isfinite(start) || !std::isfinite(end))
      reject("{}: the region runs from {} to {}", op, start, end);
  }
}

/// For each axis, its weights unless it stays as it is.
std::vector<std::optional<Resampling>> resamplings_for(std::string_view op, const Shape& input,
                                                       const Shape& result, const ResizeOptions& options) {
  require_resizable(op, input, result, options);
  std::vector<std::optional<Resampling>> all(input.rank());
  for (std::size_t axis = 0; axis < input.rank() && result.size() != 0; ++axis) {
    if (input[axis] == result[axis] && (options.scales.empty() || options.scales[axis] == 1) &&
        (options.coordinates != Coordinates::crop || options.region[axis] == std::pair(0.0, 1.0)))
      continue;
    if (std::max(input[axis], result[axis]) > longest_resized_axis) {
      reject("{}: an axis that is resized has at most {} elements, but the shapes are {} and {}", op,
             longest_resized_axis, to_string(input), to_string(result));
    }
    all[axis] =
        Resampling::along(axis, static_cast<i64>(input[axis]), static_cast<i64>(result[axis]), options);
  }
  return all;
}

/// Applies the weights of all axes in one kernel. The maximum of a window of one element copies it, in any
/// type.
Tensor resampled(std::string_view op, ops::WindowFold fold, const Tensor& x, const Shape& shape,
                 const std::vector<std::optional<Resampling>>& axes) {
  const bool has_doubles = x.type() == DType::f64;
  Windows windows{op, fold, std::vector<ops::AxisWindows>(axes.size())};
  std::vector<u32> table;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis]) continue;
    const auto& [rows, weights] = *axes[axis];
    ops::AxisWindows& listed = windows.axes[axis];
    listed = {.kind = ops::AxisWindows::Kind::listed, .table_start = std::ssize(table)};
    const i64 first_weight = std::ssize(table) + 3 * std::ssize(rows);
    for (const Resampling::Row& row : rows) {
      listed.size = std::max(listed.size, row.count);
      // The kernel reads the first weight of an empty row too, and ignores it.
      const i64 place = row.count == 0 ? 0 : first_weight + row.start * (has_doubles ? 2 : 1);
      for (const i64 word : {row.first, row.count, place}) table.push_back(static_cast<u32>(word));
    }
    for (const double weight : std::span(weights).first(fold == ops::WindowFold::sum ? weights.size() : 0)) {
      const u64 bits = has_doubles ? detail::to_bits(weight) : detail::to_bits(static_cast<float>(weight));
      table.push_back(static_cast<u32>(bits));
      if (has_doubles) table.push_back(static_cast<u32>(bits >> 32));
    }
  }
  if (table.empty() && shape == x.shape()) return np::astype(x, x.type());
  Stream stream = x.stream();
  windows.table = np::asarray(stream, table);
  return windows.fold_into(shape, x);
}

/// Along each axis, the rows that lie inside the input are neighbours.
void fill_outside(const Tensor& y, const std::vector<std::optional<Resampling>>& axes, double value) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (!axes[axis]) continue;
    const auto& rows = axes[axis]->rows;
    const auto is_inside = [](const Resampling::Row& row) { return row.count != 0; };
    const auto first = std::ranges::find_if(rows, is_inside);
    slice_along(y, axis, {0, first - rows.begin()}).assign(value);
    slice_along(y, axis, {std::find_if_not(first, rows.end(), is_inside) - rows.begin()}).assign(value);
  }
}

/// PyTorch's `interpolate`, as a call of `resize`.
struct Interpolated {
  Interpolated(std::string_view op, const Shape& input, const InterpolateOptions& given) {
    const std::size_t rank = spatial_rank(op, input);
    const bool is_smooth = given.mode == InterpolateMode::linear || given.mode == InterpolateMode::cubic;
    if (given.size.empty() == given.scale_factor.empty())
      reject("{}: expected either a size or a scale factor", op);
    if (given.scale_factor.size() > 1 && given.scale_factor.size() != rank)
      reject("{}: expected one scale factor, or one for each of {} axes, but got {}", op, rank,
             given.scale_factor.size());
    if ((given.align_corners || given.antialias) && !is_smooth)
      reject("{}: align_corners and antialias are for the linear and cubic modes", op);
    if (is_smooth)
      options.mode = given.mode == InterpolateMode::linear ? Interpolation::linear : Interpolation::cubic;
    options.coordinates = given.mode == InterpolateMode::nearest ? Coordinates::asymmetric
                          : given.align_corners                  ? Coordinates::align_corners
                                                                 : Coordinates::half_pixel;
    options.rounding = given.mode == InterpolateMode::nearest ? Rounding::floor : Rounding::prefer_ceil;
    // With antialiasing, PyTorch follows Pillow.
    options.antialias = options.exclude_outside = given.antialias;
    if (given.antialias) options.cubic_coefficient = -0.5;

    size = given.size;
    options.scales = {1, 1};
    for (std::size_t i = 0; i < rank && given.size.empty(); ++i) {
      const double factor = given.scale_factor[i % given.scale_factor.size()];
      const auto length = static_cast<double>(input[i + 2]);
      if (!(factor * length >= 1 && factor * length <= longest_resized_axis))
        reject("{}: the scale factor {} takes {} elements to none, or to more than {}", op, factor, length,
               longest_resized_axis);
      size.push_back(static_cast<i64>(factor * length));
      options.scales.push_back(size.back() == static_cast<i64>(length) ? 1 : factor);
    }
    if (!given.size.empty() || given.recompute_scale_factor || given.align_corners) options.scales.clear();
    size = for_each_axis(op, "the size", size, rank, 1, std::nullopt);
    np::Extents extents{input.begin(), input.begin() + 2};
    extents.insert(extents.end(), size.begin(), size.end());
    shape = shape_from(extents);
    if (given.antialias && given.align_corners) take_scales_of_corners(input);
  }

  /// With antialiasing, PyTorch's `align_corners` changes the scales alone.
  void take_scales_of_corners(const Shape& input) {
    options.coordinates = Coordinates::half_pixel;
    for (std::size_t axis = 0; axis < input.rank(); ++axis) {
      const bool is_point = input[axis] == 1 || shape[axis] == 1;
      options.scales.push_back(input[axis] == shape[axis] ? 1
                               : is_point                 ? std::numeric_limits<double>::max()
                                                          : static_cast<double>(shape[axis] - 1) /
                                                static_cast<double>(input[axis] - 1));
    }
  }

  PerAxis size;
  Shape shape;
  ResizeOptions options;
};

}  // namespace

Tensor resize(const Tensor& x, const Shape& shape, const ResizeOptions& options) {
  const bool copies = options.mode == Interpolation::nearest;
  if (x.type().is_complex || (x.type().is_boolean() && !copies))
    refuse(Refusal::type, "resize: cannot interpolate {}", name_of(x.type()));
  if (!copies && x.type().is_integer())
    return np::astype(np::rint(resize(np::astype(x, result_type(x.type(), DType::f32)), shape, options)),
                      x.type());
  const auto axes = resamplings_for("resize", x.shape(), shape, options);
  Tensor y = resampled("resize", copies ? ops::WindowFold::maximum : ops::WindowFold::sum, x, shape, axes);
  if (options.coordinates == Coordinates::crop) fill_outside(y, axes, options.outside);
  return y;
}

Tensor resize_gradient(const Tensor& grad, const Shape& input_shape, const ResizeOptions& options) {
  constexpr std::string_view op = "resize_gradient";
  require_floats(op, "the gradient", grad);
  auto axes = resamplings_for(op, input_shape, grad.shape(), options);
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis]) axes[axis] = axes[axis]->transposed(static_cast<i64>(input_shape[axis]));
  }
  return resampled(op, ops::WindowFold::sum, grad, input_shape, axes);
}

Tensor interpolate(const Tensor& x, const InterpolateOptions& options) {
  const Interpolated call("interpolate", x.shape(), options);
  return options.mode == InterpolateMode::area ? adaptive_avg_pool(x, call.size)
                                               : resize(x, call.shape, call.options);
}

Tensor interpolate_gradient(const Tensor& grad, const Shape& input_shape, const InterpolateOptions& options) {
  const Interpolated call("interpolate_gradient", input_shape, options);
  require_gradient("interpolate_gradient", grad, call.shape);
  return options.mode == InterpolateMode::area ? adaptive_avg_pool_gradient(grad, input_shape)
                                               : resize_gradient(grad, input_shape, call.options);
}

}  // namespace anywarp::nn
