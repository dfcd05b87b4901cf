#include "anywarp/tensor/polynomials.hpp"

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

Tensor as_coefficients(const char* function, const Tensor& p) {
  Tensor vector = atleast_1d(p);
  require_vector(function, "the coefficients", vector);
  return vector;
}

/// With zeros for higher powers, so that it is at least as long as another.
Tensor as_long_as(const char* function, const Tensor& p, const Tensor& other) {
  return pad(as_coefficients(function, p), {{std::max(p.size(), other.size()) - p.size(), 0}});
}

/// `count`, `count - 1`, and so on down to 1.
Tensor countdown(const Tensor& beside, std::size_t count) {
  Stream stream = beside.stream();
  return count - arange(stream, count);
}

}  // namespace

Tensor polyval(const Tensor& p, const TensorArg& x) {
  if (p.rank() == 0) refuse(Refusal::type, "polyval: expected coefficients along an axis");
  Stream stream = p.stream();
  Tensor value = zeros(stream, x.tensor() != nullptr ? x.tensor()->shape() : Shape{}, x.type().type);
  for (std::size_t i = 0; i < p.shape()[0]; ++i) value = value * x + p(i);
  return value;
}

Tensor polyadd(const Tensor& a, const Tensor& b) {
  return as_long_as("polyadd", a, b) + as_long_as("polyadd", b, a);
}

Tensor polysub(const Tensor& a, const Tensor& b) {
  return as_long_as("polysub", a, b) - as_long_as("polysub", b, a);
}

Tensor polyder(const Tensor& p, std::size_t order) {
  Tensor result = as_coefficients("polyder", p);
  for (std::size_t done = 0; done < order && result.size() != 0; ++done)
    result = result(Slice{.stop = -1}) * countdown(p, result.size() - 1);
  return result;
}

Tensor polyint(const Tensor& p, std::size_t order) {
  Tensor result = as_coefficients("polyint", p);
  for (std::size_t done = 0; done < order; ++done)
    result = pad(result / countdown(p, result.size()), {{0, 1}});
  return result;
}

linalg::LstsqResult polyfit(const Tensor& x, const Tensor& y, std::size_t degree,
                            const std::optional<Tensor>& weights, std::optional<double> rcond) {
  if (x.rank() != 1 || x.size() == 0 || y.rank() == 0 || y.rank() > 2 || y.shape()[0] != x.size()) {
    refuse(Refusal::type,
           "polyfit: expected a vector x, and a vector or matrix y as long, but got shapes {} and {}",
           to_string(x.shape()), to_string(y.shape()));
  }
  if (weights && weights->shape() != x.shape())
    refuse(Refusal::type, "polyfit: expected {} weights, but got shape {}", x.size(),
           to_string(weights->shape()));

  const NumberType type = inexact_type(x.type());
  Tensor powers = vander(as_type(x, type), degree + 1);
  Tensor targets = y;
  if (weights) {
    powers = powers * expand_dims(*weights, 1);
    targets = targets * laid_along(*weights, 0, y.rank());
  }
  // Columns of equal length make the problem better conditioned.
  const Tensor lengths = sqrt(sum(square(abs(powers)), 0));
  const double precision = type.part == DType::f64 ? 0x1p-52 : 0x1p-23;
  linalg::LstsqResult fit =
      linalg::lstsq(powers / lengths, targets, rcond.value_or(static_cast<double>(x.size()) * precision));
  fit.x = fit.x / laid_along(lengths, 0, y.rank());
  return fit;
}

// They are the eigenvalues of the companion matrix, and a 0 for each power of x that divides the polynomial.
Tensor roots(const Tensor& p) {
  const NumberType type = inexact_type(p.type());
  const Tensor whole = trim_zeros(as_type(as_coefficients("roots", p), type), true, false);
  const Tensor reduced = trim_zeros(whole, false, true);
  Stream stream = p.stream();
  Tensor at_zero = zeros(stream, whole.size() - reduced.size(), {working_type(type).part, true});
  if (reduced.size() <= 1) return at_zero;
  const Tensor companion = eye(stream, reduced.size() - 1, reduced.size() - 1, -1, type);
  companion(0).assign(-reduced(Slice{1}) / reduced(0));
  return concatenate({linalg::eigvals(companion), at_zero});
}

}  // namespace anywarp::np
