// The gamma function and its kin. Polynomials serve near 1 and 2, Stirling's formula above, and Euler's
// reflection for negative numbers.

#include "lang/special/gamma.hpp"

#include "lang/special/polynomials.hpp"

namespace anywarp::detail::untyped {
namespace {

using lang::portable::TwoParts;

/// `sin(pi z) / pi`, from -1/2 to 1/2.
Any sine_over_pi(const Any& z) {
  const Any square = z * z;
  return fma(z * square, fitted::sin_pi_ratio(square), z);
}

/// `gammaln(x)` above `stirling_start`, with the extra bits that its exponential needs.
TwoParts stirling(const Any& x) {
  // These add up to (log(2 pi) - 1) / 2.
  constexpr double constant_high = 107.0 / 256;
  constexpr double constant_low = 0.0009697832046727418;
  const TwoParts logarithm = lang::portable::precise_log(x);
  const Any factor = x - 0.5;
  const Any factor_high = upper_half(factor);
  const Any less_one = logarithm.high - 1;
  const Any product = factor_high * less_one;  // It is exact.
  const Any high = product + constant_high;
  const Any lost = (product - high) + constant_high;
  const Any small_terms = stirling_rest(x) + (constant_low + lost);
  return {high, fma(factor - factor_high, less_one, fma(factor, logarithm.low, small_terms))};
}

/// The greatest whole number whose gamma is exact in a double.
constexpr int last_exact_gamma = 23;

/// `gamma(n)` for a whole number from 3 to `last_exact_gamma`.
Any factorial_below(const Any& n) {
  Any chosen = Format(n).number(2);
  double factorial = 2;
  for (int k = 3; k < last_exact_gamma; ++k) {
    factorial *= k;
    chosen = select(n > k, factorial, chosen);
  }
  return chosen;
}

/// `gammaln(x)` from -1/2 to `stirling_start`.
Any gammaln_of_small(const Any& x) {
  const Any n = rint(x);
  const Any z = x - n;
  const Any excess = z * fitted::rgamma_near_one(z);
  const Any rounded = 1 + excess;
  const Any logarithm = anywarp::log(select(n == 0, fma(abs(z), excess, abs(z)), rounded));
  const Any near_one = ((rounded - 1) - excess) / rounded - logarithm;
  return select(n == 0, -logarithm, select(n == 1, near_one, z * fitted::gammaln_near_two(z)));
}

/// `digamma(x)` from 1 on, given `z = x - 1`, which may hold more of its bits.
Any digamma_after(const Any& z, const Any& x) {
  // The root of digamma is 1 plus the sum of the high and the low part.
  constexpr double root = 0.46163214496836236;
  const double root_high = lang::portable::leading_bits(root, Format(x).fraction_bits + 1);
  const double root_low = (root - root_high) - 1.5522348162858677e-17;
  const Any middle = ((z - root_high) - root_low) * fitted::digamma_middle(z - 1) / x;
  const Any inverse = 1 / x;
  const Any square = inverse * inverse;
  const Any rest = fma(square, fitted::digamma_tail(square), 0.5 * inverse);
  return select(x < 3, middle, anywarp::log(x) - rest);
}

}  // namespace

Any stirling_rest(const Any& x) {
  const Any inverse = 1 / x;
  return inverse * fitted::stirling_rest(inverse * inverse);
}

ScaledRatio gamma_as_ratio(const Any& x) {
  const Any size = abs(x);
  const Any n = rint(size);
  const Any z = select(n == 0, x, size - n);
  const Any bounded = at_most(size, gamma_ratio_limit);
  const Any reciprocal = fma(z, fitted::rgamma_near_one(z), 1);
  Var<Dynamic> numerator = select(n == 2, size - 1, 1);
  Var<Dynamic> denominator = select(n == 0, x * reciprocal, reciprocal);
  Var<i32> exponent = 0;
  when(size > stirling_start, [&] {
    denominator = 1;
    when((z == 0) & (n <= last_exact_gamma), [&] {
      const auto [mantissa, power] = frexp(factorial_below(n));
      numerator = mantissa;
      exponent = power;
    }).otherwise([&] {
      const lang::portable::Scaled grown = lang::portable::scaled_exp(stirling(bounded));
      numerator = grown.factor;
      exponent = grown.exponent;
    });
  });

  const ScaledRatio direct{numerator, denominator, exponent};
  const Value<bool> reflected = (x < 0) & (n != 0);
  const Any sine = sine_over_pi(select(is_odd(n), z, -z));
  return {select(reflected, direct.denominator, direct.numerator),
          select(reflected, sine * bounded * direct.numerator, direct.denominator),
          select(reflected, -direct.exponent, direct.exponent)};
}

Any gamma(const Any& x) {
  const Any value = gamma_as_ratio(x).value();
  return select(is_pole(x) & (x != 0), not_a_number, value);
}

Any rgamma(const Any& x) {
  const Any value = gamma_as_ratio(x).inverse().value();
  return select(is_pole(x) & (x != 0), 0, value);
}

Any gammaln(const Any& x) {
  const Any size = abs(x);
  const Value<bool> reflected = x < -0.5;
  Var<Dynamic> direct = x;
  when(size > stirling_start, [&] {
    const TwoParts sum = stirling(size);
    direct = select(isfinite(sum.high), sum.high + sum.low, infinity);
  }).otherwise([&] { direct = gammaln_of_small(select(reflected, size, x)); });
  const Any result = except_where(reflected, direct, [&] {
    const Any sine = abs(sine_over_pi(size - rint(size)));
    return select(sine == 0, infinity, -anywarp::log(sine * size) - direct);
  });
  return select(isinf(x), x, result);
}

Any digamma(const Any& x) {
  const Any size = abs(x);
  const Value<bool> shifted = x < 1;
  const Any z = select(shifted, size, x - 1);
  const Any after = digamma_after(z, select(shifted, size + 1, x));
  return except_where(x < 0, select(shifted, after - 1 / x, after), [&] {
    const Any fraction = x - rint(x);
    const Any cosine = pi * sine_over_pi(0.5 - abs(fraction));
    return select(fraction == 0, not_a_number, after - cosine / sine_over_pi(fraction));
  });
}

}  // namespace anywarp::detail::untyped
