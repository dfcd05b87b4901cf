// Functions of each element that are formulas over ufuncs, and the comparisons of whole tensors.

#include <numbers>

#include "anywarp/tensor/numerics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

double largest_finite(DType type) {
  return visit_dtype(type, []<class T>(T) { return static_cast<double>(std::numeric_limits<T>::max()); });
}

}  // namespace

Tensor round(const Tensor& x, int decimals) {
  const NumberType type = x.type();
  if (type.is_complex) return make_complex(round(real(x), decimals), round(imag(x), decimals));
  if (type.is_integer() && decimals >= 0) return copy(x);
  if (decimals == 0) return rint(x);
  if (type.is_boolean()) refuse(Refusal::type, "round: booleans have no decimals");
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Tensor values = as_type(x, inexact_type(type));
  return as_type(decimals > 0 ? rint(values * scale) / scale : rint(values / scale) * scale, type);
}

Tensor sinc(const Tensor& x) {
  const Tensor radians = std::numbers::pi * x;
  return where(x == 0, 1, sin(radians) / radians);
}

Tensor angle(const Tensor& z, bool degrees) {
  const Tensor radians = z.type().is_complex ? arctan2(imag(z), real(z)) : arctan2(0, z);
  return degrees ? radians * (180 / std::numbers::pi) : radians;
}

Tensor isposinf(const Tensor& x) {
  require_real("isposinf", x);
  return isinf(x) & (x > 0);
}

Tensor isneginf(const Tensor& x) {
  require_real("isneginf", x);
  return isinf(x) & (x < 0);
}

Tensor iscomplex(const Tensor& x) { return imag(x) != 0; }

Tensor isreal(const Tensor& x) { return imag(x) == 0; }

Tensor nan_to_num(const Tensor& x, const TensorArg& nan, const std::optional<TensorArg>& posinf,
                  const std::optional<TensorArg>& neginf) {
  const NumberType type = x.type();
  if (!type.is_inexact()) return copy(x);
  if (type.is_complex)
    return make_complex(nan_to_num(real(x), nan, posinf, neginf), nan_to_num(imag(x), nan, posinf, neginf));
  const double largest = largest_finite(type.part);
  const Tensor bounded =
      where(isposinf(x), posinf.value_or(largest), where(isneginf(x), neginf.value_or(-largest), x));
  return as_type(where(isnan(x), nan, bounded), type);
}

Tensor isclose(const Tensor& a, const TensorArg& b, const Tolerance& tolerance) {
  // The difference is taken in floats, where it cannot wrap.
  Stream stream = a.stream();
  const Tensor reference =
      b.tensor() != nullptr
          ? as_type(*b.tensor(), inexact_type(b.type().type))
          : full(stream, {}, b, inexact_type(result_type(std::array{OperandType{a.type()}, b.type()})));
  const Tensor near = abs(a - reference) <= tolerance.atol + tolerance.rtol * abs(reference);
  const Tensor close = (near & isfinite(reference)) | (a == reference);
  return tolerance.equal_nan ? close | (isnan(a) & isnan(reference)) : close;
}

bool allclose(const Tensor& a, const TensorArg& b, const Tolerance& tolerance) {
  return all(isclose(a, b, tolerance)).item<bool>();
}

bool array_equal(const Tensor& a, const Tensor& b, bool equal_nan) {
  return a.shape() == b.shape() && all(equal_nan ? (a == b) | (isnan(a) & isnan(b)) : a == b).item<bool>();
}

}  // namespace anywarp::np
