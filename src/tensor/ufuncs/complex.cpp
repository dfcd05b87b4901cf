// The ufuncs on complex numbers.

#include "tensor/ufuncs/compute.hpp"

namespace anywarp::tensor {
namespace {

using detail::TracedComplex;

/// Complex numbers are ordered by their real parts first. With a NaN in either, they are not ordered.
Value<bool> compare_complex(Ufunc ufunc, const TracedComplex& z, const TracedComplex& w) {
  const Value<bool> tie = (z.real == w.real) | isnan(z.imag) | isnan(w.imag);
  const Value<Dynamic> by_imag = compute_on_reals(ufunc, z.imag, w.imag);
  return select(tie, by_imag, compute_on_reals(ufunc, z.real, w.real));
}

Value<bool> has_nan_part(const TracedComplex& z) { return isnan(z.real) | isnan(z.imag); }

/// `w` where it comes before `z` in the `order`, or where `forced`, and otherwise `z`.
TracedComplex complex_extreme(Ufunc order, const TracedComplex& z, const TracedComplex& w,
                              const Value<bool>& forced) {
  const Value<bool> second = compare_complex(order, w, z) | forced;
  return {select(second, w.real, z.real), select(second, w.imag, z.imag)};
}

TracedComplex complex_valued(Ufunc ufunc, const TracedComplex& z, const TracedComplex& w) {
  switch (ufunc) {
    case Ufunc::negative: return {-z.real, -z.imag};
    case Ufunc::conjugate: return conj(z);
    case Ufunc::square: return z * z;
    case Ufunc::rint: return {rint(z.real), rint(z.imag)};
    case Ufunc::sign: return sign(z);
    case Ufunc::reciprocal: return reciprocal(z);
    case Ufunc::sqrt: return sqrt(z);
    case Ufunc::exp: return exp(z);
    case Ufunc::exp2: return exp2(z);
    case Ufunc::expm1: return expm1(z);
    case Ufunc::log: return log(z);
    case Ufunc::log2: return log2(z);
    case Ufunc::log10: return log10(z);
    case Ufunc::log1p: return log1p(z);
    case Ufunc::sin: return sin(z);
    case Ufunc::cos: return cos(z);
    case Ufunc::tan: return tan(z);
    case Ufunc::arcsin: return asin(z);
    case Ufunc::arccos: return acos(z);
    case Ufunc::arctan: return atan(z);
    case Ufunc::sinh: return sinh(z);
    case Ufunc::cosh: return cosh(z);
    case Ufunc::tanh: return tanh(z);
    case Ufunc::arcsinh: return asinh(z);
    case Ufunc::arccosh: return acosh(z);
    case Ufunc::arctanh: return atanh(z);
    case Ufunc::add: return z + w;
    case Ufunc::subtract: return z - w;
    case Ufunc::multiply: return z * w;
    case Ufunc::divide: return z / w;
    case Ufunc::power:
    case Ufunc::float_power: return pow(z, w);
    case Ufunc::minimum: return complex_extreme(Ufunc::less, z, w, has_nan_part(w) & !has_nan_part(z));
    case Ufunc::maximum: return complex_extreme(Ufunc::greater, z, w, has_nan_part(w) & !has_nan_part(z));
    case Ufunc::fmin: return complex_extreme(Ufunc::less, z, w, has_nan_part(z) & !has_nan_part(w));
    case Ufunc::fmax: return complex_extreme(Ufunc::greater, z, w, has_nan_part(z) & !has_nan_part(w));
    default: refuse_loop(ufunc, {z.real.dtype(), true});
  }
}

}  // namespace

detail::Pack compute_on_complex(Ufunc ufunc, const TracedComplex& z, const TracedComplex& w) {
  switch (ufunc) {
    case Ufunc::absolute: return {abs(z)};
    case Ufunc::isnan: return {has_nan_part(z)};
    case Ufunc::isinf: return {isinf(z.real) | isinf(z.imag)};
    case Ufunc::isfinite: return {isfinite(z.real) & isfinite(z.imag)};
    case Ufunc::equal: return {(z.real == w.real) & (z.imag == w.imag)};
    case Ufunc::not_equal: return {(z.real != w.real) | (z.imag != w.imag)};
    case Ufunc::less:
    case Ufunc::less_equal:
    case Ufunc::greater:
    case Ufunc::greater_equal: return {compare_complex(ufunc, z, w)};
    default: break;
  }
  const TracedComplex result = complex_valued(ufunc, z, w);
  return {result.real, result.imag};
}

}  // namespace anywarp::tensor
