#include "anywarp/nn/pooling.hpp"

#include "tensor/core/order.hpp"
#include "tensor/nn/operands.hpp"
#include "tensor/nn/windows.hpp"

namespace anywarp::nn {
namespace {

using namespace tensor;
using ops::AxisWindows;
using ops::WindowFold;

/// The windows of one call, whose arguments it checks.
class Pooling {
 public:
  static Pooling sliding(std::string_view op, const Shape& input, const PoolOptions& options) {
    Pooling pooling(op, input);
    const std::size_t rank = input.rank() - 2;
    const auto window = for_each_axis(op, "the window", options.window, rank, 1, std::nullopt);
    const auto stride =
        options.stride.empty() ? window : for_each_axis(op, "the stride", options.stride, rank, 1, 1);
    const auto dilation = for_each_axis(op, "the dilation", options.dilation, rank, 1, 1);
    const auto before = for_each_axis(op, "the padding", options.padding, rank, 0, 0);
    const auto after = options.padding_after.empty()
                           ? before
                           : for_each_axis(op, "the padding", options.padding_after, rank, 0, 0);
    for (std::size_t i = 0; i < rank; ++i) {
      const AxisWindows axis{
          AxisWindows::Kind::sliding, window[i], stride[i], dilation[i], before[i], after[i]};
      pooling.add_axis(axis, pooling.count_windows(axis, static_cast<i64>(input[i + 2]), options.ceil_mode));
    }
    if (options.divisor == 0) reject("{}: the divisor is zero", op);
    pooling.divisor_ = static_cast<double>(options.divisor.value_or(1));
    pooling.mean_ = options.divisor             ? WindowFold::sum
                    : options.count_include_pad ? WindowFold::padded_mean
                                                : WindowFold::mean;
    return pooling;
  }

  static Pooling adaptive(std::string_view op, const Shape& input, const PerAxis& size) {
    Pooling pooling(op, input);
    for (const i64 windows : for_each_axis(op, "the size", size, input.rank() - 2, 0, std::nullopt))
      pooling.add_axis({AxisWindows::Kind::adaptive}, windows);
    return pooling;
  }

  /// For the gradient of a result that has this shape.
  static Pooling adaptive_into(std::string_view op, const Shape& input, const Shape& result) {
    spatial_rank(op, result);
    return adaptive(op, input, PerAxis(result.begin() + 2, result.end()));
  }

  Tensor maxima(const Tensor& x) const {
    require_ordered(x);
    if (is_global()) return np::max(x, spatial_axes(), {.keepdims = true});
    return Windows{op_, WindowFold::maximum, axes_}.fold_into(result(), x);
  }

  Maxima maxima_with_indices(const Tensor& x, DType index = DType::i64) const {
    require_ordered(x);
    const Tensor indices = empty_ordered_as(x, result(), index);
    return {Windows{op_, WindowFold::maximum, axes_, false, indices}.fold_into(result(), x), indices};
  }

  Tensor means(const Tensor& x) const {
    require_floats(op_, "the input", x);
    if (is_global() && mean_ != WindowFold::sum) return np::mean(x, spatial_axes(), {.keepdims = true});
    return Windows{.op = op_, .fold = mean_, .axes = axes_, .divisor = divisor_}.fold_into(result(), x);
  }

  Tensor gradient_of_maxima(const Tensor& grad, const Tensor& x) const {
    require_floats(op_, "the input", x);
    require_gradient(op_, grad, result());
    const Tensor indices =
        maxima_with_indices(x, x.size() < std::size_t{1} << 31 ? DType::i32 : DType::i64).indices;
    Tensor aligned = empty_ordered_as(x, result(), x.type());
    if (grad.type() == x.type() && grad.layout().strides == aligned.layout().strides) {
      aligned = grad;
    } else {
      aligned.assign(grad);
    }
    return Windows{op_, WindowFold::maximum, axes_, true, indices}.fold_into(input_, aligned, x);
  }

  Tensor gradient_of_means(const Tensor& grad) const {
    require_gradient(op_, grad, result());
    return Windows{.op = op_, .fold = mean_, .axes = axes_, .transposed = true, .divisor = divisor_}
        .fold_into(input_, grad);
  }

 private:
  Pooling(std::string_view op, const Shape& input) : op_(op), input_(input), axes_(2) {
    spatial_rank(op, input);
    if (std::find(input.begin() + 2, input.end(), 0) != input.end())
      reject("{}: expected elements along each spatial axis, but the input has the shape {}", op,
             to_string(input));
    result_.assign(input.begin(), input.begin() + 2);
  }

  i64 count_windows(const AxisWindows& axis, i64 length, bool ceil_mode) const {
    const i64 span = (axis.size - 1) * axis.dilation + 1;
    if (std::max(axis.before, axis.after) >= span)
      reject("{}: expected less padding than the {} elements that a window spans, but got {}", op_, span,
             std::max(axis.before, axis.after));
    const i64 room = axis.before + length + axis.after - span + (ceil_mode ? axis.stride - 1 : 0);
    if (room < 0) {
      reject(
          "{}: a window spans {} elements, but the input has the shape {}, and an axis has {} with its "
          "padding",
          op_, span, to_string(input_), axis.before + length + axis.after);
    }
    return std::min(room, axis.before + length - 1) / axis.stride + 1;
  }

  void add_axis(const AxisWindows& axis, i64 windows) {
    axes_.push_back(axis);
    result_.push_back(windows);
  }

  Shape result() const { return shape_from(result_); }

  void require_ordered(const Tensor& x) const {
    if (x.type().is_complex)
      refuse(Refusal::type, "{}: expected real numbers, but got {}", op_, name_of(x.type()));
  }

  /// One window is then all of each image, and fusion shares its elements among threads.
  bool is_global() const {
    for (std::size_t i = 2; i < axes_.size(); ++i) {
      const AxisWindows& axis = axes_[i];
      const bool covers =
          axis.size == static_cast<i64>(input_[i]) && axis.dilation == 1 && axis.before + axis.after == 0;
      if (result_[i] != 1 || (axis.kind == AxisWindows::Kind::sliding && !covers)) return false;
    }
    return true;
  }

  std::vector<int> spatial_axes() const { return axes_from(2, input_.rank()); }

  std::string_view op_;
  Shape input_;
  np::Extents result_;
  std::vector<AxisWindows> axes_;
  WindowFold mean_ = WindowFold::mean;
  double divisor_ = 1;
};

}  // namespace

Tensor max_pool(const Tensor& x, const PoolOptions& options) {
  return Pooling::sliding("max_pool", x.shape(), options).maxima(x);
}

Maxima max_pool_with_indices(const Tensor& x, const PoolOptions& options) {
  return Pooling::sliding("max_pool", x.shape(), options).maxima_with_indices(x);
}

Tensor avg_pool(const Tensor& x, const PoolOptions& options) {
  return Pooling::sliding("avg_pool", x.shape(), options).means(x);
}

Tensor adaptive_max_pool(const Tensor& x, const PerAxis& size) {
  return Pooling::adaptive("adaptive_max_pool", x.shape(), size).maxima(x);
}

Maxima adaptive_max_pool_with_indices(const Tensor& x, const PerAxis& size) {
  return Pooling::adaptive("adaptive_max_pool", x.shape(), size).maxima_with_indices(x);
}

Tensor adaptive_avg_pool(const Tensor& x, const PerAxis& size) {
  return Pooling::adaptive("adaptive_avg_pool", x.shape(), size).means(x);
}

Tensor max_pool_gradient(const Tensor& grad, const Tensor& x, const PoolOptions& options) {
  return Pooling::sliding("max_pool_gradient", x.shape(), options).gradient_of_maxima(grad, x);
}

Tensor avg_pool_gradient(const Tensor& grad, const Shape& input_shape, const PoolOptions& options) {
  return Pooling::sliding("avg_pool_gradient", input_shape, options).gradient_of_means(grad);
}

Tensor adaptive_max_pool_gradient(const Tensor& grad, const Tensor& x) {
  return Pooling::adaptive_into("adaptive_max_pool_gradient", x.shape(), grad.shape())
      .gradient_of_maxima(grad, x);
}

Tensor adaptive_avg_pool_gradient(const Tensor& grad, const Shape& input_shape) {
  return Pooling::adaptive_into("adaptive_avg_pool_gradient", input_shape, grad.shape())
      .gradient_of_means(grad);
}

}  // namespace anywarp::nn
