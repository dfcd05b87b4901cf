#pragma once

#include "lang/special/tools.hpp"

// What the beta function takes from the gamma function.

namespace anywarp::detail::untyped {

/// Stirling's formula serves above this.
inline constexpr double stirling_start = 2.5;
inline constexpr double log_root_two_pi = 0.9189385332046728;

/// What Stirling's formula leaves of `gammaln(x)`, which is about `1 / (12 x)`.
Any stirling_rest(const Any& x);

/// Whether it is zero or a negative whole number.
inline Value<bool> is_pole(const Any& x) { return (x <= 0) & is_whole(x); }

/// A number as `numerator / denominator * 2^exponent`, which neither overflows nor vanishes.
struct ScaledRatio {
  Any value() const { return ldexp(numerator / denominator, exponent); }
  ScaledRatio inverse() const { return {denominator, numerator, -exponent}; }

  Any numerator;
  Any denominator;
  Value<i32> exponent;
};

/// `gamma_as_ratio` is right up to this size. Beyond it, its value is still rightly zero or infinite.
inline constexpr double gamma_ratio_limit = 200;

/// The denominator is zero at a pole.
ScaledRatio gamma_as_ratio(const Any& x);

}  // namespace anywarp::detail::untyped
