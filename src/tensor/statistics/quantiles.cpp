// Medians and quantiles. Each line is sorted, and a quantile is one of its elements or lies between two.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "anywarp/tensor/statistics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

enum class Nans : u8 { propagate, skip };

/// The lines of a tensor along some axes, each in order.
class SortedLines {
 public:
  SortedLines(const Tensor& x, const Axes& axes, bool keepdims, Nans nans) : nans_(nans) {
    const std::vector<std::size_t> chosen = axes_in(axes, x.rank());
    std::vector<int> order;
    i64 lines = 1;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
      if (std::ranges::find(chosen, axis) == chosen.end()) {
        order.push_back(static_cast<int>(axis));
        result_extents_.push_back(static_cast<i64>(x.shape()[axis]));
        lines *= result_extents_.back();
      } else if (keepdims) {
        result_extents_.push_back(1);
      }
    }
    order.insert(order.end(), chosen.begin(), chosen.end());
    const auto length = static_cast<i64>(line_length(x, axes));
    Stream stream = x.stream();
    // A line with no elements has the quantiles of a NaN.
    sorted_ = length == 0 ? full(stream, {lines, 1}, not_a_number, inexact_type(x.type()))
                          : sort(reshape(transpose(x, order), {lines, length}));
    count_ = nans == Nans::skip && x.type().is_inexact() ? count_nonzero(!isnan(sorted_), 1)
                                                         : full(stream, {}, sorted_.shape()[1], DType::i64);
  }

  /// How many elements of each line take part.
  const Tensor& count() const { return count_; }

  /// The element at a position in each line, or the nearest that takes part. Lines lie along the last axis.
  Tensor at(const Tensor& position) const {
    Stream stream = sorted_.stream();
    const Tensor starts = arange(stream, sorted_.shape()[0]) * sorted_.shape()[1];
    const Tensor within = np::maximum(np::minimum(as_type(position, DType::i64), count_ - 1), 0);
    return take(flattened(sorted_), starts + within, 0, IndexMode::clip);
  }

  /// Gives values for the lines the result's shape, after the axes of `leading`.
  Tensor finish(const Tensor& values, const Shape& leading) const {
    Extents extents = extents_of(leading);
    extents.insert(extents.end(), result_extents_.begin(), result_extents_.end());
    if (nans_ == Nans::skip || !sorted_.type().is_inexact()) return reshape(values, extents);
    return reshape(where(isnan(sorted_(Slice{}, -1)), not_a_number, values), extents);
  }

 private:
  Nans nans_;
  Extents result_extents_;
  Tensor sorted_;
  Tensor count_;
};

Tensor median_of(const Tensor& x, const Axes& axes, bool keepdims, Nans nans) {
  const SortedLines lines(x, axes, keepdims, nans);
  const NumberType type = inexact_type(x.type());
  const Tensor low = as_type(lines.at((lines.count() - 1) >> 1), working_type(type));
  const Tensor high = as_type(lines.at(lines.count() >> 1), working_type(type));
  return lines.finish(as_type(where(low == high, low, (low + high) / 2), type), {});
}

/// Where the quantile `q` lies among `n` sorted elements. Between two, it is a fraction.
Tensor quantile_position(QuantileMethod method, const Tensor& n, const Tensor& q) {
  const auto plotted = [&](double alpha, double beta) {
    return n * q + (alpha + q * (1 - alpha - beta)) - 1;
  };
  switch (method) {
    case QuantileMethod::inverted_cdf: return ceil(n * q - 1);
    case QuantileMethod::averaged_inverted_cdf: return (ceil(n * q - 1) + floor(n * q)) / 2;
    case QuantileMethod::closest_observation: return rint(n * q) - 1;
    case QuantileMethod::interpolated_inverted_cdf: return plotted(0, 1);
    case QuantileMethod::hazen: return plotted(0.5, 0.5);
    case QuantileMethod::weibull: return plotted(0, 0);
    case QuantileMethod::median_unbiased: return plotted(1.0 / 3, 1.0 / 3);
    case QuantileMethod::normal_unbiased: return plotted(3.0 / 8, 3.0 / 8);
    case QuantileMethod::lower: return floor((n - 1) * q);
    case QuantileMethod::higher: return ceil((n - 1) * q);
    case QuantileMethod::midpoint: return (floor((n - 1) * q) + ceil((n - 1) * q)) / 2;
    case QuantileMethod::nearest: return rint((n - 1) * q);
    default: return (n - 1) * q;
  }
}

bool picks_an_element(QuantileMethod method) {
  using enum QuantileMethod;
  return method == inverted_cdf || method == closest_observation || method == lower || method == higher ||
         method == nearest;
}

/// `q` counts in parts of `whole`.
Tensor quantile_of(const char* function, const Tensor& x, const TensorArg& q, double whole, const Axes& axes,
                   const QuantileOptions& options, Nans nans) {
  require_real(function, x);
  if (q.type().type.is_complex) refuse(Refusal::type, "{}: expected a real q", function);
  Stream stream = x.stream();
  const Tensor* given = q.tensor();
  const double number = q.number().value.real();
  if (given != nullptr ? !all((*given >= 0) & (*given <= whole)).item<bool>()
                       : !(number >= 0 && number <= whole))
    reject("{}: expected q in the range from 0 to {}", function, whole);

  const DType real_type = widest_float(x);
  const Tensor shares =
      given != nullptr ? as_type(*given, real_type) / whole : full(stream, {}, number / whole, real_type);
  const SortedLines lines(x, axes, options.keepdims, nans);
  const Tensor position =
      quantile_position(options.method, astype(lines.count(), real_type), expand_dims(flattened(shares), 1));
  if (picks_an_element(options.method)) return lines.finish(lines.at(position), shares.shape());

  const NumberType type = inexact_type(result_type(std::array{OperandType{x.type()}, q.type()}));
  const NumberType work = working_type(type);
  const Tensor below = floor(position);
  const Tensor fraction = astype(position - below, work);
  const Tensor low = as_type(lines.at(below), work);
  const Tensor high = as_type(lines.at(ceil(position)), work);
  // Measuring from the nearer element keeps the result between the two.
  const Tensor between =
      where(fraction < 0.5, low + (high - low) * fraction, high - (high - low) * (1 - fraction));
  return lines.finish(as_type(where(low == high, low, between), type), shares.shape());
}

}  // namespace

Tensor median(const Tensor& x, const Axes& axes, bool keepdims) {
  return median_of(x, axes, keepdims, Nans::propagate);
}

Tensor nanmedian(const Tensor& x, const Axes& axes, bool keepdims) {
  return median_of(x, axes, keepdims, Nans::skip);
}

Tensor quantile(const Tensor& x, const TensorArg& q, const Axes& axes, const QuantileOptions& options) {
  return quantile_of("quantile", x, q, 1, axes, options, Nans::propagate);
}

Tensor nanquantile(const Tensor& x, const TensorArg& q, const Axes& axes, const QuantileOptions& options) {
  return quantile_of("nanquantile", x, q, 1, axes, options, Nans::skip);
}

Tensor percentile(const Tensor& x, const TensorArg& q, const Axes& axes, const QuantileOptions& options) {
  return quantile_of("percentile", x, q, 100, axes, options, Nans::propagate);
}

Tensor nanpercentile(const Tensor& x, const TensorArg& q, const Axes& axes, const QuantileOptions& options) {
  return quantile_of("nanpercentile", x, q, 100, axes, options, Nans::skip);
}

}  // namespace anywarp::np
