// The ufuncs on floats.

#include <limits>

#include "tensor/ufuncs/compute.hpp"

namespace anywarp::tensor {
namespace {

Value<Dynamic> compute_special(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  switch (ufunc) {
    case Ufunc::erf: return erf(x);
    case Ufunc::erfc: return erfc(x);
    case Ufunc::erfcx: return erfcx(x);
    case Ufunc::erfinv: return erfinv(x);
    case Ufunc::erfcinv: return erfcinv(x);
    case Ufunc::ndtr: return ndtr(x);
    case Ufunc::log_ndtr: return log_ndtr(x);
    case Ufunc::ndtri: return ndtri(x);
    case Ufunc::gamma: return gamma(x);
    case Ufunc::gammaln: return gammaln(x);
    case Ufunc::rgamma: return rgamma(x);
    case Ufunc::digamma: return digamma(x);
    case Ufunc::expit: return expit(x);
    case Ufunc::log_expit: return log_expit(x);
    case Ufunc::logit: return logit(x);
    case Ufunc::entr: return entr(x);
    case Ufunc::beta: return beta(x, y);
    case Ufunc::betaln: return betaln(x, y);
    case Ufunc::xlogy: return xlogy(x, y);
    case Ufunc::xlog1py: return xlog1py(x, y);
    case Ufunc::rel_entr: return rel_entr(x, y);
    default: return compute_on_reals(ufunc, x, y);
  }
}

/// The operands are floats or doubles.
Value<Dynamic> compute_on_wide_floats(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  switch (ufunc) {
    case Ufunc::isnan: return isnan(x);
    case Ufunc::isinf: return isinf(x);
    case Ufunc::isfinite: return isfinite(x);
    case Ufunc::signbit: return signbit(x);
    case Ufunc::floor: return floor(x);
    case Ufunc::ceil: return ceil(x);
    case Ufunc::trunc: return trunc(x);
    case Ufunc::rint: return rint(x);
    case Ufunc::cbrt: return cbrt(x);
    case Ufunc::sqrt: return sqrt(x);
    case Ufunc::exp: return exp(x);
    case Ufunc::exp2: return exp2(x);
    case Ufunc::expm1: return expm1(x);
    case Ufunc::log: return log(x);
    case Ufunc::log2: return log2(x);
    case Ufunc::log10: return log10(x);
    case Ufunc::log1p: return log1p(x);
    case Ufunc::sin: return sin(x);
    case Ufunc::cos: return cos(x);
    case Ufunc::tan: return tan(x);
    case Ufunc::arcsin: return asin(x);
    case Ufunc::arccos: return acos(x);
    case Ufunc::arctan: return atan(x);
    case Ufunc::sinh: return sinh(x);
    case Ufunc::cosh: return cosh(x);
    case Ufunc::tanh: return tanh(x);
    case Ufunc::arcsinh: return asinh(x);
    case Ufunc::arccosh: return acosh(x);
    case Ufunc::arctanh: return atanh(x);
    case Ufunc::deg2rad: return deg2rad(x);
    case Ufunc::rad2deg: return rad2deg(x);
    case Ufunc::modf_fraction: return modf(x).first;
    case Ufunc::modf_whole: return modf(x).second;
    case Ufunc::frexp_mantissa: return frexp(x).first;
    case Ufunc::frexp_exponent: return frexp(x).second;
    case Ufunc::float_power:
    case Ufunc::power: return pow(x, y);
    case Ufunc::fmod: return fmod(x, y);
    case Ufunc::copysign: return copysign(x, y);
    case Ufunc::ldexp: return ldexp(x, y);
    case Ufunc::heaviside: return heaviside(x, y);
    case Ufunc::hypot: return hypot(x, y);
    case Ufunc::arctan2: return atan2(x, y);
    case Ufunc::logaddexp: return logaddexp(x, y);
    case Ufunc::logaddexp2: return logaddexp2(x, y);
    default: return compute_special(ufunc, x, y);
  }
}

/// For float16 alone, NumPy measures towards plus infinity.
Value<Dynamic> spacing_as_in_numpy(const Value<Dynamic>& x) {
  if (x.dtype() != DType::f16) return detail::untyped::spacing(x);
  const Value<Dynamic> above = cast(std::numeric_limits<float>::infinity(), x.dtype());
  const Value<Dynamic> step = detail::untyped::nextafter(x, above) - x;
  return select(isfinite(x), step, std::numeric_limits<float>::quiet_NaN());
}

}  // namespace

Value<Dynamic> compute_on_floats(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  // A small float's neighbours are those of its own type.
  if (ufunc == Ufunc::nextafter) return detail::untyped::nextafter(x, y);
  if (ufunc == Ufunc::spacing) return spacing_as_in_numpy(x);
  const Value<Dynamic> first = cast(x, detail::at_least_float32(x.dtype()));
  return compute_on_wide_floats(ufunc, first, cast(y, detail::at_least_float32(y.dtype())));
}

}  // namespace anywarp::tensor
