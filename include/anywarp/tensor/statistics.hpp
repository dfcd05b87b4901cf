#pragma once

#include "anywarp/tensor/core.hpp"

// Statistics of tensors. Each function does what NumPy's of its name does, unless its comment says otherwise.
// Where NumPy warns and gives NaN, as for the variance of nothing, these give NaN alone.

namespace anywarp::np {

// Moments.

struct SpreadOptions {
  /// The divisor is the number of elements less this.
  double ddof = 0;
  bool keepdims = false;
  /// In which the mean is found. The result has the type of its real part.
  std::optional<NumberType> type{};
};

Tensor var(const Tensor& x, const Axes& axes = {}, const SpreadOptions& options = {});
Tensor std(const Tensor& x, const Axes& axes = {}, const SpreadOptions& options = {});
Tensor ptp(const Tensor& x, const Axes& axes = {}, bool keepdims = false);

struct Average {
  Tensor average;
  /// The total of the weights behind each element of that.
  Tensor weight;
};

/// The weights have the shape of `x`, or that of its `axes`. Where they sum to 0, the average is not finite.
Average average(const Tensor& x, const Axes& axes = {}, const std::optional<Tensor>& weights = {},
                bool keepdims = false);

struct CovarianceOptions {
  /// More variables, laid out as the first.
  std::optional<Tensor> y{};
  /// Whether each row is a variable, and each column an observation.
  bool rowvar = true;
  double ddof = 1;
  /// How often each observation occurred, and how much it counts. A call waits to check them.
  std::optional<Tensor> fweights{};
  std::optional<Tensor> aweights{};
  std::optional<NumberType> type{};
};

Tensor cov(const Tensor& m, const CovarianceOptions& options = {});
Tensor corrcoef(const Tensor& x, const CovarianceOptions& options = {});

// Order statistics. They sort each line.

/// Hyndman and Fan's nine, in their order, and then NumPy's own.
enum class QuantileMethod : std::uint8_t {
  inverted_cdf,
  averaged_inverted_cdf,
  closest_observation,
  interpolated_inverted_cdf,
  hazen,
  weibull,
  linear,
  median_unbiased,
  normal_unbiased,
  lower,
  higher,
  midpoint,
  nearest,
};

struct QuantileOptions {
  QuantileMethod method = QuantileMethod::linear;
  bool keepdims = false;
};

Tensor median(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// If `q` is a tensor, its axes come first in the result, and the call waits to check its range.
Tensor quantile(const Tensor& x, const TensorArg& q, const Axes& axes = {},
                const QuantileOptions& options = {});
Tensor percentile(const Tensor& x, const TensorArg& q, const Axes& axes = {},
                  const QuantileOptions& options = {});

// Totals that leave out NaNs.

Tensor nansum(const Tensor& x, const Axes& axes = {}, const TotalOptions& options = {});
Tensor nanprod(const Tensor& x, const Axes& axes = {}, const TotalOptions& options = {});
Tensor nanmean(const Tensor& x, const Axes& axes = {}, const TotalOptions& options = {});
Tensor nanmin(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanmax(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// These two wait for floats, since they throw for a line that has only NaNs.
Tensor nanargmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor nanargmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor nancumsum(const Tensor& x, std::optional<int> axis = {}, std::optional<NumberType> type = {});
Tensor nancumprod(const Tensor& x, std::optional<int> axis = {}, std::optional<NumberType> type = {});
Tensor nanvar(const Tensor& x, const Axes& axes = {}, const SpreadOptions& options = {});
Tensor nanstd(const Tensor& x, const Axes& axes = {}, const SpreadOptions& options = {});
Tensor nanmedian(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
Tensor nanquantile(const Tensor& x, const TensorArg& q, const Axes& axes = {},
                   const QuantileOptions& options = {});
Tensor nanpercentile(const Tensor& x, const TensorArg& q, const Axes& axes = {},
                     const QuantileOptions& options = {});

// Counting by bin. Weights are added in any order, so the last bits of their sums may differ between runs.

/// It waits for the least and the greatest element.
Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights = {}, std::size_t minlength = 0);
/// It waits, to find whether the edges rise or fall.
Tensor digitize(const Tensor& x, const Tensor& edges, bool right = false);

/// A way to choose the width of even bins from the samples. `automatic` is NumPy's "auto".
enum class BinRule : std::uint8_t { automatic, fd, scott, rice, sturges, sqrt };

/// The bins along one axis. Even ones wait for the least and the greatest sample unless they have a range,
/// and a rule always waits.
struct Bins {
  /// A number of even bins, a rule for that number, or the edges.
  std::variant<std::size_t, BinRule, Tensor> division = std::size_t{10};
  /// The first and the last edge of even bins.
  std::optional<std::pair<double, double>> range{};
};

struct HistogramOptions {
  /// One for each sample.
  std::optional<Tensor> weights{};
  /// Scales the result so that its integral over the bins is 1.
  bool density = false;
};

struct Histogram {
  Tensor counts;
  /// For each axis of the counts.
  std::vector<Tensor> edges;
};

Tensor histogram_bin_edges(const Tensor& x, const Bins& bins = {});
/// Edges that run backwards throw at the stream's next wait, or at the call if there are weights.
Histogram histogram(const Tensor& x, const Bins& bins = {}, const HistogramOptions& options = {});
/// There is a vector of coordinates, and bins, for each axis. It waits to check edges that are given.
Histogram histogramdd(const std::vector<Tensor>& coordinates, const std::vector<Bins>& bins,
                      const HistogramOptions& options = {});

}  // namespace anywarp::np
