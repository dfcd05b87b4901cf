// Rough costs of the ufuncs, which say whether a result is better stored or computed again.

#include "anywarp/tensor/ufunc.hpp"

namespace anywarp {
namespace tensor {
namespace {

unsigned cost_for_reals(Ufunc ufunc) {
  using enum Ufunc;
  // clang-format off
  switch (ufunc) {
    case divide: case reciprocal: case sqrt: case spacing: case nextafter: case ldexp:
    case frexp_mantissa: case frexp_exponent:
      return 8;
    case exp: case exp2: case expm1: case log: case log2: case log10: case log1p: case hypot: case cbrt:
    case tanh: case erf: case expit: case entr: case xlogy: case xlog1py:
      return 25;
    case sin: case cos: case tan: case arcsin: case arccos: case arctan: case arctan2:
    case sinh: case cosh: case arcsinh: case arccosh: case arctanh: case logaddexp: case logaddexp2:
    case erfc: case erfcx: case ndtr: case log_expit: case logit: case rel_entr:
    case floor_divide: case remainder: case fmod:
      return 45;
    case power: case float_power: case erfinv: case erfcinv: case ndtri: case log_ndtr:
      return 80;
    case gamma: case gammaln: case rgamma: case digamma: case beta: case betaln:
      return 200;
    default:
      return 1;
  }
  // clang-format on
}

}  // namespace
}  // namespace tensor

unsigned detail::cost_of(Ufunc ufunc, const Loop& loop) {
  const NumberType type = loop.inputs[0];
  const unsigned cost = tensor::cost_for_reals(ufunc);
  if (ufunc == Ufunc::gcd || ufunc == Ufunc::lcm) return 25 * static_cast<unsigned>(type.bytes());
  // Doubles take polynomials that are about twice as long.
  const unsigned precision = cost > 1 && size_of(type.part) == 8 ? 2 : 1;
  if (!type.is_complex) return precision * cost;
  if (ufunc == Ufunc::absolute || ufunc == Ufunc::sign) return tensor::cost_for_reals(Ufunc::hypot);
  if (ufunc == Ufunc::multiply || ufunc == Ufunc::square) return 6;
  return cost == 1 ? 2 : 4 * precision * cost;
}

}  // namespace anywarp
