#pragma once

#include <cmath>

#include "lang/trace.hpp"

// Elementary functions of floats and doubles, for Vulkan: it has none for doubles, and promises little for
// floats. They rely on neither a fused multiply-add nor an exact division.

namespace anywarp::lang::portable {

Any exp(const Any& x);
Any exp2(const Any& x);
Any expm1(const Any& x);
Any log(const Any& x);
Any log2(const Any& x);
Any pow(const Any& x, const Any& y);
Any tanh(const Any& x);

Any sin(const Any& x);
Any cos(const Any& x);
Any tan(const Any& x);
Any atan2(const Any& y, const Any& x);

/// The layout of a float type.
struct Format {
  explicit Format(const Any& x)
      : type(x.dtype()),
        wide(type == DType::f64),
        integer(wide ? DType::i64 : DType::i32),
        fraction_bits(wide ? 52 : 23),
        bias(wide ? 1023 : 127) {}

  Any number(double value) const { return cast(value, type); }

  DType type;
  bool wide;
  DType integer;
  int fraction_bits;
  int bias;
};

/// `x * 2^exponent`, in two steps so that it overflows and underflows as it should.
Any scale(const Any& x, const Any& exponent);

/// A float that holds a whole number below 2^22, as an integer of its own width. A sum puts that number in
/// the lowest bits, which costs less than a conversion that saturates. Other floats give any integer.
inline Any whole_number(const Any& x) {
  const Format format(x);
  const Any anchor = format.number(std::ldexp(1.5, format.fraction_bits));
  return bit_cast(x + anchor, format.integer) - bit_cast(anchor, format.integer);
}

/// A positive, finite float as `factor * 2^exponent`, with the factor between sqrt(1/2) and sqrt(2).
struct NearOne {
  explicit NearOne(const Any& x);

  Any exponent;
  Any factor;
};

/// A number as `high + low`, where `low` holds what did not fit in `high`.
struct TwoParts {
  Any high;
  Any low;
};

/// The logarithm of a positive, finite float, to about seven more bits than the type has. The high part is
/// its own `upper_half`.
TwoParts precise_log(const Any& x);

/// A number as `factor * 2^exponent`, where the exponent is an integer.
struct Scaled {
  Any factor;
  Any exponent;
};

/// The exponential of a number up to 2000 in size. A result that the type holds is exact.
Scaled scaled_exp(const TwoParts& x);

/// The leading half of the significand: the product of two such numbers is exact.
inline Any upper_half(const Any& x) {
  const Format format(x);
  return bit_cast(bit_cast(x, format.integer) & -(1 << (format.fraction_bits / 2 + 1)), format.type);
}

/// The sum of `coefficient(k) * x^k` for `k` below `terms`.
template <class Coefficient>
Any series(const Any& x, int terms, Coefficient coefficient) {
  Any sum = cast(coefficient(terms - 1), x.dtype());
  for (int k = terms - 2; k >= 0; --k) sum = fma(sum, x, coefficient(k));
  return sum;
}

inline double inverse_factorial(int n) {
  double factorial = 1;
  for (int i = 2; i <= n; ++i) factorial *= i;
  return 1 / factorial;
}

/// `value` cut to its leading `bits`, so that products with small integers are exact.
inline double leading_bits(double value, int bits) {
  const int shift = bits - 1 - std::ilogb(value);
  return std::ldexp(std::trunc(std::ldexp(value, shift)), -shift);
}

}  // namespace anywarp::lang::portable
