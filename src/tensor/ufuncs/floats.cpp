// The ufuncs on floats.

#include <limits>

#include "tensor/ufuncs/compute.hpp"

namespace anywarp::tensor {
namespace {

/// The operands are floats or doubles.
Value<Dynamic> compute_on_wide_floats(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  switch (ufunc) {
    case Ufunc::sign: return select(x > 0, 1, select(x < 0, -1, select(x == 0, 0, x)));
    case Ufunc::isnan: return isnan(x);
    case Ufunc::isinf: return isinf(x);
    case Ufunc::isfinite: return isfinite(x);
    case Ufunc::signbit: return signbit(x);
    case Ufunc::floor: return floor(x);
    case Ufunc::ceil: return ceil(x);
    case Ufunc::trunc: return trunc(x);
    case Ufunc::rint: return rint(x);
    case Ufunc::sqrt: return sqrt(x);
    case Ufunc::exp: return exp(x);
    case Ufunc::exp2: return exp2(x);
    case Ufunc::expm1: {
      const Value<Dynamic> half = tanh(x * 0.5);
      return select(abs(x) < 1, 2 * half / (1 - half), exp(x) - 1);
    }
    case Ufunc::log: return log(x);
    case Ufunc::log2: return log2(x);
    case Ufunc::log10: return log10(x);
    case Ufunc::log1p: {
      const Value<Dynamic> rounded = 1 + x;
      return select((rounded == 1) | (x == std::numeric_limits<double>::infinity()), x,
                    log(rounded) * (x / (rounded - 1)));
    }
    case Ufunc::sin: return sin(x);
    case Ufunc::cos: return cos(x);
    case Ufunc::tan: return tan(x);
    case Ufunc::arcsin: return asin(x);
    case Ufunc::arccos: return acos(x);
    case Ufunc::arctan: return atan(x);
    case Ufunc::tanh: return tanh(x);
    case Ufunc::fmod: return fmod(x, y);
    case Ufunc::power:
    case Ufunc::float_power: return pow(x, y);
    case Ufunc::fmin: return select(isnan(x) | (y < x), y, x);
    case Ufunc::fmax: return select(isnan(x) | (y > x), y, x);
    case Ufunc::copysign: return copysign(x, y);
    case Ufunc::hypot: return hypot(x, y);
    case Ufunc::arctan2: return atan2(x, y);
    default: return compute_on_reals(ufunc, x, y);
  }
}

}  // namespace

Value<Dynamic> compute_on_floats(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  const Value<Dynamic> first = cast(x, detail::at_least_float32(x.dtype()));
  return compute_on_wide_floats(ufunc, first, cast(y, detail::at_least_float32(y.dtype())));
}

}  // namespace anywarp::tensor
