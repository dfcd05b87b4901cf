// Totals that leave out NaNs, and the range of the elements.

#include "anywarp/tensor/statistics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

/// The position of the first element that equals the extreme of its line's numbers.
Tensor position_of_extreme(const char* function, Ufunc extreme, const Tensor& x, std::optional<int> axis,
                           bool keepdims) {
  const Tensor extremes = reduce(extreme, x, axis ? Axes(*axis) : Axes(), {.keepdims = true});
  if (any(isnan(extremes)).item<bool>()) reject("{}: a line has nothing but NaNs", function);
  return argmax(x == extremes, axis, keepdims);
}

}  // namespace

Tensor ptp(const Tensor& x, const Axes& axes, bool keepdims) {
  return max(x, axes, {.keepdims = keepdims}) - min(x, axes, {.keepdims = keepdims});
}

Tensor nansum(const Tensor& x, const Axes& axes, const TotalOptions& options) {
  return sum(without_nans(x, 0), axes, options);
}

Tensor nanprod(const Tensor& x, const Axes& axes, const TotalOptions& options) {
  return prod(without_nans(x, 1), axes, options);
}

Tensor nanmin(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x.type().is_inexact() ? Ufunc::fmin : Ufunc::minimum, x, axes, {.keepdims = keepdims});
}

Tensor nanmax(const Tensor& x, const Axes& axes, bool keepdims) {
  return reduce(x.type().is_inexact() ? Ufunc::fmax : Ufunc::maximum, x, axes, {.keepdims = keepdims});
}

Tensor nanargmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  if (!x.type().is_inexact()) return argmin(x, axis, keepdims);
  return position_of_extreme("nanargmin", Ufunc::fmin, x, axis, keepdims);
}

Tensor nanargmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  if (!x.type().is_inexact()) return argmax(x, axis, keepdims);
  return position_of_extreme("nanargmax", Ufunc::fmax, x, axis, keepdims);
}

Tensor nancumsum(const Tensor& x, std::optional<int> axis, std::optional<NumberType> type) {
  return cumsum(without_nans(x, 0), axis, type);
}

Tensor nancumprod(const Tensor& x, std::optional<int> axis, std::optional<NumberType> type) {
  return cumprod(without_nans(x, 1), axis, type);
}

}  // namespace anywarp::np
