// Exponentials and logarithms of complex numbers, and the hyperbolic and trigonometric functions. At zeros,
// infinities and NaN they follow the Array API standard, which follows Annex G of C.

#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {
namespace {

TracedComplex on_unit_circle(const Any& angle) { return {anywarp::cos(angle), anywarp::sin(angle)}; }

/// `grow(z.real)` in the direction of `angle`. Above `limit`, the length is applied as two factors, since a
/// part may be finite where the length is not.
template <class Grow>
TracedComplex from_exponent(const TracedComplex& z, const Any& angle, double limit, Grow grow) {
  const Value<bool> large = z.real > limit;
  const Any first = grow(select(large, z.real * 0.5, z.real));
  const Any second = select(large, first, 1);
  const TracedComplex direction = on_unit_circle(angle);
  const TracedComplex result = direction * first * second;

  const TracedComplex at_infinity{first, select(large, not_a_number, copysign(first, z.imag))};
  const Value<bool> no_direction = isnan(direction.real);
  const TracedComplex off_axis = either(isinf(z.real) & no_direction, at_infinity, result);
  return {off_axis.real, select(z.imag == 0, z.imag, off_axis.imag)};
}

/// `log(abs(z))`, where `near_one` is the square of that length less 1, which is used only if it is small.
Any log_of_length(const TracedComplex& z, const Any& near_one) {
  const Format format(z.real);
  const int shift = format.fraction_bits + 1;
  const Any size = abs(z.real) + abs(z.imag);
  const Value<bool> huge = size > std::ldexp(1.0, format.bias - 2);
  const Value<bool> tiny = size < std::ldexp(1.0, shift - format.bias);
  const Any gain = select(huge, 0.25, select(tiny, std::ldexp(1.0, shift), format.number(1)));
  const Any offset = select(huge, 2 * ln2, select(tiny, -shift * ln2, format.number(0)));
  const TracedComplex scaled = z * gain;
  const Any far = anywarp::log(hypot(scaled.real, scaled.imag)) + offset;
  return select((near_one > -0.5) & (near_one < 3), 0.5 * log1p(near_one), far);
}

/// `sinh(x) * direction.real` and `cosh(x) * direction.imag`, which overflow only if their products do.
TracedComplex hyperbolic_products(const Any& x, const TracedComplex& direction) {
  const Value<bool> large = abs(x) > exp_limit(Format(x));
  const Any reduced = select(large, x * 0.5, x);
  const Any sine = sinh(reduced);
  const Any cosine = cosh(reduced);
  const Any rest = select(large, 2 * cosine, 1);
  return {direction.real * sine * rest, direction.imag * cosine * rest};
}

TracedComplex times_i(const TracedComplex& z) { return {-z.imag, z.real}; }

TracedComplex over_i(const TracedComplex& z) { return {z.imag, -z.real}; }

}  // namespace

TracedComplex exp(const TracedComplex& z) {
  return from_exponent(z, z.imag, exp_limit(Format(z.real)), [](const Any& x) { return anywarp::exp(x); });
}

TracedComplex exp2(const TracedComplex& z) {
  return from_exponent(z, z.imag * ln2, Format(z.real).bias, [](const Any& x) { return anywarp::exp2(x); });
}

TracedComplex expm1(const TracedComplex& z) {
  const TracedComplex grown = exp(z);
  // This is 1 - cos(y), with nothing cancelled.
  const Any half_sine = anywarp::sin(z.imag * 0.5);
  const Any versine = 2 * half_sine * half_sine;
  const Any near_zero = fma(expm1(z.real), 1 - versine, -versine);
  return {select((abs(z.real) < 1) & (near_zero != 0), near_zero, grown.real - 1), grown.imag};
}

TracedComplex log(const TracedComplex& z) {
  const Value<bool> flat = abs(z.real) > abs(z.imag);
  const Any longer = abs(select(flat, z.real, z.imag));
  const Any shorter = select(flat, z.imag, z.real);
  const Any near_one = fma(longer - 1, longer + 1, shorter * shorter);
  return {log_of_length(z, near_one), atan2(z.imag, z.real)};
}

TracedComplex log2(const TracedComplex& z) { return log(z) * Format(z.real).number(std::numbers::log2e); }

TracedComplex log10(const TracedComplex& z) { return log(z) * Format(z.real).number(std::numbers::log10e); }

TracedComplex log1p(const TracedComplex& z) {
  const TracedComplex sum{1 + z.real, z.imag};
  const Any near_one = fma(z.real, 2 + z.real, z.imag * z.imag);
  return {log_of_length(sum, near_one), atan2(sum.imag, sum.real)};
}

TracedComplex sinh(const TracedComplex& z) {
  const TracedComplex products = hyperbolic_products(z.real, on_unit_circle(z.imag));
  const Value<bool> keeps_real = ((z.real == 0) | isinf(z.real)) & !isfinite(z.imag);
  return {select(keeps_real, z.real, products.real), select(z.imag == 0, z.imag, products.imag)};
}

TracedComplex cosh(const TracedComplex& z) {
  const TracedComplex direction = on_unit_circle(z.imag);
  const TracedComplex products = hyperbolic_products(z.real, {direction.imag, direction.real});
  const Value<bool> lost_zero = isnan(products.real) & ((z.real == 0) | (z.imag == 0));
  const Any zero = copysign(0, select(signbit(z.real), -z.imag, z.imag));
  return {select(isinf(z.real) & !isfinite(z.imag), infinity, products.imag),
          select(lost_zero, zero, products.real)};
}

// Kahan's formula, from "Branch Cuts for Complex Elementary Functions", cancels nothing.
TracedComplex tanh(const TracedComplex& z) {
  const Any tangent = anywarp::tan(z.imag);
  const Any secant_squared = fma(tangent, tangent, 1);
  const Any sine = sinh(z.real);
  const Any cosine = anywarp::sqrt(fma(sine, sine, 1));
  const Any weighted = secant_squared * sine;
  const Any divisor = fma(weighted, sine, 1);
  const TracedComplex usual{weighted * cosine / divisor, tangent / divisor};

  const Any decay = anywarp::exp(-2 * abs(z.real));
  const TracedComplex saturated{copysign(1, z.real), 4 * tangent / secant_squared * decay};
  const Value<bool> saturates = (abs(z.real) > (Format(z.real).wide ? 22 : 11)) & isfinite(z.imag);
  const TracedComplex finite = either(saturates, saturated, usual);
  const TracedComplex result = either(isinf(z.real), {saturated.real, copysign(0, z.imag)}, finite);
  return {select(z.real == 0, z.real, result.real), select(z.imag == 0, z.imag, result.imag)};
}

TracedComplex sin(const TracedComplex& z) { return over_i(sinh(times_i(z))); }

TracedComplex cos(const TracedComplex& z) { return cosh(times_i(z)); }

TracedComplex tan(const TracedComplex& z) { return over_i(tanh(times_i(z))); }

}  // namespace anywarp::detail::untyped
