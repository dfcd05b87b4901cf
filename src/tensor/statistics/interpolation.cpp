// Values of piecewise linear functions.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/numerics.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

/// Between the points, and level beyond them.
Tensor piecewise_linear(const Tensor& x, const Tensor& xp, const Tensor& fp) {
  const Tensor next = searchsorted(xp, x, SearchSide::right);
  const Tensor previous = next - 1;
  const Tensor x0 = take(xp, previous, 0, IndexMode::clip);
  const Tensor x1 = take(xp, next, 0, IndexMode::clip);
  const auto between = [&](const Tensor& values) {
    const Tensor y0 = take(values, previous, 0, IndexMode::clip);
    const Tensor y1 = take(values, next, 0, IndexMode::clip);
    const Tensor slope = (y1 - y0) / (x1 - x0);
    const Tensor from_left = slope * (x - x0) + y0;
    // Beside an infinite value, only the line from the other point is a number.
    const Tensor line = where(isnan(from_left), slope * (x - x1) + y1, from_left);
    return where(isnan(x), x, where((x == x0) | (x0 == x1) | (y0 == y1), y0, line));
  };
  return fp.type().is_complex ? make_complex(between(real(fp)), between(imag(fp))) : between(fp);
}

}  // namespace

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options) {
  require_real("interp", x);
  require_real("interp", xp);
  require_vector("interp", "xp", xp);
  if (xp.size() == 0 || fp.shape() != xp.shape()) {
    reject("interp: expected xp and fp to have the same length, and not 0, but got shapes {} and {}",
           to_string(xp.shape()), to_string(fp.shape()));
  }
  const DType type = widest_float(x);
  const Tensor at = as_type(x, type);
  const Tensor points = as_type(xp, type);
  const Tensor values = as_type(fp, {type, fp.type().is_complex});
  if (!options.period) {
    Tensor result = piecewise_linear(at, points, values);
    if (options.left) result = where(at < points(0), *options.left, result);
    if (options.right) result = where(at > points(-1), *options.right, result);
    return result;
  }

  const double period = std::abs(*options.period);
  if (period == 0) reject("interp: expected a period that is not 0");
  // One period of points, in order, with its neighbour from the period on either side.
  const Tensor order = argsort(points % period);
  const Tensor xs = take(points % period, order, 0, IndexMode::clip);
  const Tensor ys = take(values, order, 0, IndexMode::clip);
  const Slice first{0, 1};
  const Slice last{-1};
  return piecewise_linear(at % period, concatenate({xs(last) - period, xs, xs(first) + period}),
                          concatenate({ys(last), ys, ys(first)}));
}

}  // namespace anywarp::np
