#pragma once

#include "anywarp/tensor/type.hpp"

// Functions of each element, under NumPy's names, or SciPy's for the special ones.

// clang-format off
#define ANYWARP_UNARY_UFUNCS(X) \
  X(negative) X(positive) X(conjugate) X(absolute) X(fabs) X(sign) X(square) X(reciprocal) X(invert) \
  X(bitwise_count) X(logical_not) X(isnan) X(isinf) X(isfinite) X(signbit) X(spacing) \
  X(floor) X(ceil) X(trunc) X(rint) X(sqrt) X(cbrt) X(exp) X(exp2) X(expm1) X(log) X(log2) X(log10) X(log1p) \
  X(sin) X(cos) X(tan) X(arcsin) X(arccos) X(arctan) X(sinh) X(cosh) X(tanh) X(arcsinh) X(arccosh) X(arctanh) \
  X(deg2rad) X(rad2deg) X(modf_fraction) X(modf_whole) X(frexp_mantissa) X(frexp_exponent) \
  X(erf) X(erfc) X(erfcx) X(erfinv) X(erfcinv) X(ndtr) X(log_ndtr) X(ndtri) X(gamma) X(gammaln) X(rgamma) \
  X(digamma) X(expit) X(log_expit) X(logit) X(entr)

#define ANYWARP_BINARY_UFUNCS(X) \
  X(add) X(subtract) X(multiply) X(divide) X(floor_divide) X(remainder) X(fmod) X(power) X(float_power) \
  X(minimum) X(maximum) X(fmin) X(fmax) X(gcd) X(lcm) \
  X(bitwise_and) X(bitwise_or) X(bitwise_xor) X(left_shift) X(right_shift) \
  X(equal) X(not_equal) X(less) X(less_equal) X(greater) X(greater_equal) \
  X(logical_and) X(logical_or) X(logical_xor) \
  X(copysign) X(nextafter) X(ldexp) X(heaviside) X(hypot) X(arctan2) X(logaddexp) X(logaddexp2) \
  X(beta) X(betaln) X(xlogy) X(xlog1py) X(rel_entr)
// clang-format on

namespace anywarp {

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"  // GCC takes two of these for `anywarp::minimum` and `maximum`.
/// NumPy's `modf` and `frexp` are here as one function for each of their results.
enum class Ufunc : std::uint8_t {
#define ANYWARP_ENUMERATOR(name) name,
  ANYWARP_UNARY_UFUNCS(ANYWARP_ENUMERATOR) ANYWARP_BINARY_UFUNCS(ANYWARP_ENUMERATOR)
#undef ANYWARP_ENUMERATOR
  /// `make_complex(real, imag)`, which keeps both parts' bits.
  make_complex,
  /// `where(condition, x, y)`.
  where,
};
#pragma GCC diagnostic pop

std::string_view name_of(Ufunc ufunc);
/// The operands that it takes.
std::size_t arity_of(Ufunc ufunc);

namespace detail {

/// The types to which a ufunc's operands are converted, and the type of its result. Unused inputs keep their
/// default.
struct Loop {
  std::array<NumberType, 3> inputs{};
  NumberType result{};
};

/// NumPy's choice. It throws a `TensorError` of the kind `type` where NumPy has none. A comparison of a
/// signed integer with an unsigned one of 64 bits keeps both types, and is exact.
Loop resolve(Ufunc ufunc, std::span<const OperandType> operands);

/// Traces a ufunc. Each operand has the scalars of its type in the loop, and a boolean is a `DType::boolean`.
Pack compute(Ufunc ufunc, const Loop& loop, std::span<const Pack> operands);

/// Traces `astype`. A number with two scalars is complex.
Pack convert_number(const Pack& number, NumberType type);

/// About how many additions take as long.
unsigned cost_of(Ufunc ufunc, const Loop& loop);

}  // namespace detail
}  // namespace anywarp
