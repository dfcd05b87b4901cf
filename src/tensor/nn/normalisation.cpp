#include "anywarp/nn/normalisation.hpp"

#include "tensor/nn/operands.hpp"

namespace anywarp::nn {
namespace {

using namespace tensor;

Tensor mean_along(const Tensor& x, const np::Axes& axes) { return np::mean(x, axes, {.keepdims = true}); }

/// The gradient of an operand of this shape, from that of its broadcast.
Tensor summed_to(const Tensor& grad, const Shape& shape) {
  const std::size_t added = grad.rank() - shape.rank();
  std::vector<int> axes;
  for (std::size_t axis = 0; axis < grad.rank(); ++axis) {
    if (axis < added || shape[axis - added] == 1) axes.push_back(static_cast<int>(axis));
  }
  return np::sum(grad, axes);
}

/// One call of any of the norms. They differ in how they see the input, and in where its statistics come
/// from.
class Norm {
 public:
  /// Over the axes from `first_axis` on.
  static Norm of_lines(std::string_view op, const Tensor& x, int first_axis, const NormOptions& options) {
    Norm norm(op, x, options);
    const std::size_t first = axis_in(first_axis, x.rank());
    norm.axes_ = axes_from(first, x.rank());
    norm.parameter_shape_ = Shape(std::span(x.shape().begin() + first, x.shape().end()));
    if (options.weight) require_broadcast(op, "the weight", *options.weight, x.shape());
    if (options.bias) require_broadcast(op, "the bias", *options.bias, x.shape());
    return norm;
  }

  /// Over each group of each sample. The input is seen as (N, groups, C / groups, ...).
  static Norm of_groups(std::string_view op, const Tensor& x, std::optional<std::size_t> given,
                        const NormOptions& options) {
    Norm norm = of_channels(op, x, options);
    const std::size_t channels = x.shape()[1];
    const std::size_t groups = given.value_or(std::max<std::size_t>(channels, 1));
    if (groups == 0 || channels % groups != 0)
      reject("{}: expected a number of groups that divides the {} channels, but got {}", op, channels,
             groups);
    for (np::Extents* extents : {&norm.seen_as_, &*norm.per_channel_}) {
      (*extents)[1] = static_cast<i64>(channels / groups);
      extents->insert(extents->begin() + 1, static_cast<i64>(groups));
    }
    norm.axes_ = axes_from(2, x.rank() + 1);
    return norm;
  }

  /// Over each channel of the whole batch.
  static Norm of_channels(std::string_view op, const Tensor& x, const NormOptions& options) {
    Norm norm(op, x, options);
    if (x.rank() < 2) reject("{}: expected the shape (N, C, ...), but got {}", op, to_string(x.shape()));
    norm.axes_ = axes_from(1, x.rank());
    norm.axes_[0] = 0;
    norm.parameter_shape_ = x.shape()[1];
    norm.per_channel_.emplace(x.rank(), 1)[1] = static_cast<i64>(x.shape()[1]);
    if (options.weight) require_shape(op, "the weight", *options.weight, norm.parameter_shape_);
    if (options.bias) require_shape(op, "the bias", *options.bias, norm.parameter_shape_);
    return norm;
  }

  Norm& about_zero() {
    is_centred_ = false;
    return *this;
  }

  Norm& with_statistics(const Moments& running) {
    require_statistics(running);
    given_ = Moments{parameter(running.mean), as_type(parameter(running.variance), computed_type(x_))};
    return *this;
  }

  Tensor result() const { return affine(standardise()); }

  /// The same, and it moves any running statistics toward those of the input.
  Tensor train(const std::optional<Moments>& running, double momentum) const {
    std::size_t count = 1;
    for (const int axis : axes_) count *= static_cast<std::size_t>(seen_as_[static_cast<std::size_t>(axis)]);
    if (count == 1)
      reject("{}: expected more than one element to take statistics of, but the input has the shape {}", op_,
             to_string(x_.shape()));
    if (running) require_statistics(*running);
    if (running && !(running->mean.is_writable() && running->variance.is_writable()))
      reject("{}: the running statistics are read-only", op_);
    const Standardised standard = standardise();
    Tensor y = affine(standard);
    if (!running || x_.size() == 0) return y;
    const auto follow = [&](const Tensor& kept, const Tensor& found, double factor) {
      const Tensor of_channels = np::reshape(np::mean(found, 0), {-1});
      kept.assign(widened(kept) * (1 - momentum) + of_channels * (momentum * factor));
    };
    follow(running->mean, standard.moments.mean, 1);
    follow(running->variance, standard.moments.variance,
           static_cast<double>(count) / static_cast<double>(count - 1));
    return y;
  }

  NormGradients gradients(const Tensor& grad) const {
    require_gradient(op_, grad, x_.shape());
    const Standardised standard = standardise();
    const Tensor& unit = standard.values;
    const Tensor outer = seen(grad);
    const Tensor inner = options_.weight ? outer * parameter(*options_.weight) : outer;
    // Statistics that are taken of the input change with it.
    Tensor change = given_ ? inner : inner - unit * mean_along(inner * unit, axes_);
    if (!given_ && is_centred_) change = change - mean_along(inner, axes_);
    return {restored(change * standard.scale), parameter_gradient(outer * unit, options_.weight),
            parameter_gradient(outer, options_.bias)};
  }

 private:
  struct Standardised {
    Moments moments;
    /// One over the standard deviation.
    Tensor scale;
    Tensor values;
  };

  Norm(std::string_view op, const Tensor& x, const NormOptions& options)
      : op_(op), x_(x), options_(options), seen_as_(extents_of(x.shape())) {
    require_floats(op, "the input", x);
    if (options.weight) require_floats(op, "the weight", *options.weight);
    if (options.bias) require_floats(op, "the bias", *options.bias);
    if (!(options.epsilon >= 0))
      reject("{}: expected an epsilon of zero or more, but got {}", op, options.epsilon);
  }

  void require_statistics(const Moments& running) const {
    for (const auto& [name, each] :
         {std::pair{"the running mean", &running.mean}, {"the running variance", &running.variance}}) {
      require_floats(op_, name, *each);
      require_shape(op_, name, *each, parameter_shape_);
    }
  }

  Tensor seen(const Tensor& like_x) const {
    return as_type(np::reshape(like_x, seen_as_), computed_type(x_));
  }
  Tensor restored(const Tensor& y) const {
    return np::reshape(as_type(y, x_.type()), extents_of(x_.shape()));
  }
  /// A small float is left for the ufunc that reads it to widen, since fusion would store a converted copy.
  Tensor parameter(const Tensor& given) const {
    const Tensor spread = per_channel_ ? np::reshape(given, *per_channel_) : given;
    return given.type().bytes() < size_of(computed_type(x_)) ? spread : as_type(spread, computed_type(x_));
  }

  /// The variance is the mean square of the centred elements, so a large mean costs it no digits.
  Standardised standardise() const {
    Moments moments = given_.value_or(Moments{});
    Tensor centred = seen(x_);
    if (!given_ && is_centred_) moments.mean = mean_along(centred, axes_);
    if (is_centred_) centred = centred - moments.mean;
    if (!given_) moments.variance = mean_along(np::square(centred), axes_);
    const Tensor scale = np::reciprocal(np::sqrt(moments.variance + options_.epsilon));
    return {moments, scale, centred * scale};
  }

  Tensor affine(const Standardised& standard) const {
    Tensor y = standard.values;
    if (options_.weight) y = y * parameter(*options_.weight);
    if (options_.bias) y = y + parameter(*options_.bias);
    return restored(y);
  }

  Tensor parameter_gradient(const Tensor& terms, const std::optional<Tensor>& given) const {
    const Shape& shape = given ? given->shape() : parameter_shape_;
    const Tensor total = summed_to(terms, per_channel_ ? shape_from(*per_channel_) : shape);
    return np::reshape(as_type(total, given ? given->type() : x_.type()), extents_of(shape));
  }

  std::string_view op_;
  const Tensor& x_;
  const NormOptions& options_;
  np::Extents seen_as_;
  /// Of the input as it is seen, along which the statistics are taken.
  std::vector<int> axes_;
  Shape parameter_shape_;
  /// How a tensor of the shape (C) broadcasts to the input as it is seen.
  std::optional<np::Extents> per_channel_;
  bool is_centred_ = true;
  std::optional<Moments> given_;
};

}  // namespace

Moments moments(const Tensor& x, const np::Axes& axes) {
  require_floats("moments", "the input", x);
  const Tensor wide = widened(x);
  const Tensor mean = mean_along(wide, axes);
  return {mean, mean_along(np::square(wide - mean), axes)};
}

Tensor layer_norm(const Tensor& x, int first_axis, const NormOptions& options) {
  return Norm::of_lines("layer_norm", x, first_axis, options).result();
}

Tensor rms_norm(const Tensor& x, int first_axis, const NormOptions& options) {
  return Norm::of_lines("rms_norm", x, first_axis, options).about_zero().result();
}

Tensor group_norm(const Tensor& x, std::size_t groups, const NormOptions& options) {
  return Norm::of_groups("group_norm", x, groups, options).result();
}

Tensor batch_norm(const Tensor& x, const Moments& running, const NormOptions& options) {
  return Norm::of_channels("batch_norm", x, options).with_statistics(running).result();
}

Tensor batch_norm_training(const Tensor& x, const NormOptions& options, const std::optional<Moments>& running,
                           double momentum) {
  return Norm::of_channels("batch_norm", x, options).train(running, momentum);
}

Tensor instance_norm(const Tensor& x, const NormOptions& options, const std::optional<Moments>& running,
                     double momentum) {
  const Norm norm = Norm::of_groups("instance_norm", x, std::nullopt, options);
  return running ? norm.train(running, momentum) : norm.result();
}

NormGradients layer_norm_gradients(const Tensor& grad, const Tensor& x, int first_axis,
                                   const NormOptions& options) {
  return Norm::of_lines("layer_norm_gradients", x, first_axis, options).gradients(grad);
}

NormGradients rms_norm_gradients(const Tensor& grad, const Tensor& x, int first_axis,
                                 const NormOptions& options) {
  return Norm::of_lines("rms_norm_gradients", x, first_axis, options).about_zero().gradients(grad);
}

NormGradients group_norm_gradients(const Tensor& grad, const Tensor& x, std::size_t groups,
                                   const NormOptions& options) {
  return Norm::of_groups("group_norm_gradients", x, groups, options).gradients(grad);
}

NormGradients batch_norm_gradients(const Tensor& grad, const Tensor& x, const Moments& running,
                                   const NormOptions& options) {
  return Norm::of_channels("batch_norm_gradients", x, options).with_statistics(running).gradients(grad);
}

NormGradients batch_norm_training_gradients(const Tensor& grad, const Tensor& x, const NormOptions& options) {
  return Norm::of_channels("batch_norm_gradients", x, options).gradients(grad);
}

}  // namespace anywarp::nn
