// Means, variances and covariances.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/statistics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

Tensor squared_magnitude(const Tensor& x) {
  return x.type().is_complex ? square(real(x)) + square(imag(x)) : square(x);
}

NumberType moment_type(const char* function, const Tensor& x, std::optional<NumberType> wanted) {
  if (!wanted) return inexact_type(x.type());
  if (!wanted->is_inexact())
    refuse(Refusal::type, "{}: expected floats or complex numbers as the type, but got {}", function,
           name_of(*wanted));
  return {wanted->part, wanted->is_complex || x.type().is_complex};
}

Tensor count_of_numbers(const Tensor& x, const Axes& axes, bool keepdims, DType type) {
  return astype(count_nonzero(!isnan(x), axes, keepdims), type);
}

enum class Spread : u8 { variance, deviation };

// The mean is subtracted before squaring, so that a large one costs no precision.
Tensor spread(Spread kind, bool skips_nans, const Tensor& x, const Axes& axes, const SpreadOptions& options) {
  const NumberType type = moment_type(kind == Spread::variance ? "var" : "std", x, options.type);
  const Tensor values = as_type(x, working_type(type));
  const TotalOptions total{.keepdims = options.keepdims};
  Tensor variance;
  if (skips_nans && x.type().is_inexact()) {
    const Tensor squares = squared_magnitude(values - nanmean(values, axes, {.keepdims = true}));
    const Tensor freedom =
        count_of_numbers(values, axes, options.keepdims, values.type().part) - options.ddof;
    variance = where(freedom > 0, sum(where(isnan(values), 0, squares), axes, total) / freedom, not_a_number);
  } else {
    const Tensor squares = squared_magnitude(values - mean(values, axes, {.keepdims = true}));
    const double freedom = static_cast<double>(line_length(x, axes)) - options.ddof;
    variance = sum(squares, axes, total) / std::max(freedom, 0.0);
  }
  return as_type(kind == Spread::variance ? variance : sqrt(variance), type.part);
}

/// Weights with the shape of some axes of `x`, as a view that broadcasts to all of it.
Tensor weights_along(const Tensor& weights, const Tensor& x, const Axes& axes) {
  if (!axes.chosen) refuse(Refusal::type, "average: weights of another shape than the array's need an axis");
  const std::vector<std::size_t> chosen = axes_in(axes, x.rank());
  Extents wanted;
  std::vector<int> sources;
  for (const std::size_t axis : chosen) {
    sources.push_back(static_cast<int>(wanted.size()));
    wanted.push_back(static_cast<i64>(x.shape()[axis]));
  }
  if (extents_of(weights.shape()) != wanted) {
    reject("average: expected weights of shape {} or {}, but got {}", to_string(x.shape()),
           to_string(shape_from(wanted)), to_string(weights.shape()));
  }
  wanted.resize(x.rank(), 1);
  return moveaxis(reshape(weights, wanted), sources, axes);
}

/// A row for each variable.
Tensor variables_of(const char* name, const Tensor& x, bool rowvar) {
  if (x.rank() > 2) reject("cov: expected {} to have at most two axes, but got {}", name, x.rank());
  return x.rank() == 2 && !rowvar ? transpose(x) : atleast_2d(x);
}

Tensor observation_weights(const char* name, const Tensor& given, std::size_t observations, DType type) {
  require_real("cov", given);
  if (given.shape() != Shape{observations})
    reject("cov: expected {} for {} observations, but got shape {}", name, observations,
           to_string(given.shape()));
  if (any(given < 0).item<bool>()) reject("cov: expected {} that are not negative", name);
  return as_type(given, type);
}

}  // namespace

Tensor var(const Tensor& x, const Axes& axes, const SpreadOptions& options) {
  return spread(Spread::variance, false, x, axes, options);
}

Tensor std(const Tensor& x, const Axes& axes, const SpreadOptions& options) {
  return spread(Spread::deviation, false, x, axes, options);
}

Tensor nanvar(const Tensor& x, const Axes& axes, const SpreadOptions& options) {
  return spread(Spread::variance, true, x, axes, options);
}

Tensor nanstd(const Tensor& x, const Axes& axes, const SpreadOptions& options) {
  return spread(Spread::deviation, true, x, axes, options);
}

Tensor nanmean(const Tensor& x, const Axes& axes, const TotalOptions& options) {
  if (!x.type().is_inexact()) return mean(x, axes, options);
  const NumberType type = moment_type("nanmean", x, options.type);
  const NumberType work = working_type(type);
  const Tensor total = nansum(x, axes, {options.keepdims, work});
  return as_type(total / count_of_numbers(x, axes, options.keepdims, work.part), type);
}

Average average(const Tensor& x, const Axes& axes, const std::optional<Tensor>& weights, bool keepdims) {
  if (!weights) {
    const Tensor plain = mean(x, axes, {.keepdims = keepdims});
    Stream stream = x.stream();
    return {plain, full(stream, plain.shape(), static_cast<double>(line_length(x, axes)), plain.type())};
  }
  const NumberType type = result_type(inexact_type(x.type()), weights->type());
  const Tensor laid = weights->shape() == x.shape() ? *weights : weights_along(*weights, x, axes);
  const Tensor factors = as_type(laid, working_type(type));
  const Tensor weight = sum(factors, axes, {.keepdims = keepdims});
  const Tensor result = sum(x * factors, axes, {.keepdims = keepdims}) / weight;
  return {as_type(result, type), astype(broadcast_to(weight, result.shape()), type)};
}

Tensor cov(const Tensor& m, const CovarianceOptions& options) {
  Tensor rows = variables_of("m", m, options.rowvar);
  if (options.y) rows = concatenate({rows, variables_of("y", *options.y, options.rowvar)});
  const NumberType type =
      moment_type("cov", rows, options.type.value_or(result_type(rows.type(), DType::f64)));
  rows = as_type(rows, working_type(type));
  const DType part = rows.type().part;
  const std::size_t observations = rows.shape()[1];

  std::optional<Tensor> weights;
  std::optional<Tensor> importance;
  if (options.fweights) {
    weights = observation_weights("fweights", *options.fweights, observations, part);
    if (options.fweights->type().is_inexact() && any(*weights != rint(*weights)).item<bool>())
      refuse(Refusal::type, "cov: expected whole numbers as fweights");
  }
  if (options.aweights) {
    importance = observation_weights("aweights", *options.aweights, observations, part);
    weights = weights ? *weights * *importance : *importance;
  }

  const Tensor centred = rows - average(rows, 1, weights, true).average;
  const Tensor weighted = weights ? centred * *weights : centred;
  const Tensor products = matmul(centred, transpose(type.is_complex ? conjugate(weighted) : weighted));
  if (!weights)
    return squeeze(as_type(products / std::max(static_cast<double>(observations) - options.ddof, 0.0), type));
  const Tensor total = sum(*weights);
  const Tensor freedom =
      importance ? total - options.ddof * sum(*weights * *importance) / total : total - options.ddof;
  return squeeze(as_type(products / np::maximum(freedom, 0), type));
}

Tensor corrcoef(const Tensor& x, const CovarianceOptions& options) {
  const Tensor covariance = cov(x, options);
  if (covariance.rank() == 0) return covariance / covariance;  // NOLINT(misc-redundant-expression): 1 or NaN
  const Tensor deviations = sqrt(real(diagonal(covariance)));
  const Tensor ratio = covariance / expand_dims(deviations, 1) / deviations;
  // Rounding may carry a coefficient just past 1.
  if (!ratio.type().is_complex) return clip(ratio, -1, 1);
  return make_complex(clip(real(ratio), -1, 1), clip(imag(ratio), -1, 1));
}

}  // namespace anywarp::np
