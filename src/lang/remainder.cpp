// Exact remainders of floats. They need neither a fused multiply-add, nor an exact division, nor a loop,
// of which some drivers allow a thread only so many rounds.

#include <limits>

#include "anywarp/detail/numerics.hpp"
#include "lang/portable_math.hpp"

namespace anywarp {
namespace lang::portable {
namespace {

/// `x - quotient * y`, where `quotient` is `x / y`, or the nearest whole number if that has three bits fewer
/// than the type. The halves of the factors multiply exactly, and each difference is exact too.
Any subtract_multiple(const Any& x, const Any& quotient, const Any& y) {
  const Any quotient_high = upper_half(quotient);
  const Any quotient_low = quotient - quotient_high;
  const Any y_high = upper_half(y);
  const Any y_low = y - y_high;
  const Any first = x - quotient_high * y_high;
  const Any second = first - quotient_high * y_low;
  const Any third = second - quotient_low * y_high;
  return third - quotient_low * y_low;
}

/// A positive, finite float as the integer `significand` times 2 to the power of `exponent`.
struct Unpacked {
  explicit Unpacked(const Any& x) {
    const Format format(x);
    const Any bits = bit_cast(x, format.integer);
    const Any binades = max(bits >> format.fraction_bits, 1) - 1;
    significand = bits - (binades << format.fraction_bits);
    exponent = cast<i32>(binades) + (1 - format.bias - format.fraction_bits);
  }

  Any significand;
  Value<i32> exponent;
};

/// Arithmetic modulo a significand. Floats estimate each quotient, and wrapping integers give what is left.
/// A residue has either sign, and is at most half the modulus in size.
class Modulus {
 public:
  Modulus(const Any& modulus, DType float_type)
      : modulus_(modulus), inverse_(1 / cast(modulus, float_type)) {}

  Any reduce(const Any& n) const { return take_away(n, as_float(n)); }

  /// The first estimate may be a few multiples out, which `reduce` then removes.
  Any multiply(const Any& a, const Any& b) const {
    const Any product = a * b;
    const Any first = as_float(a);
    return reduce(take_away(product, first * as_float(b)));
  }

 private:
  Any as_float(const Any& n) const { return cast(n, inverse_.dtype()); }

  Any take_away(const Any& wrapped, const Any& estimate) const {
    return wrapped - raw(Op::convert, modulus_.dtype(), {rint(estimate * inverse_).node()}) * modulus_;
  }

  Any modulus_;
  Any inverse_;
};

/// The remainder of any finite `x >= y > 0`. With exponents `d` apart, it is x's significand times 2^d,
/// modulo y's significand. That power comes from repeated squaring.
Any remainder_by_squaring(const Any& x, const Any& y) {
  const Format format(x);
  const Unpacked dividend(x);
  const Unpacked divisor(y);
  const Modulus modulus(divisor.significand, format.type);
  const Value<i32> distance = dividend.exponent - divisor.exponent;
  const int squarings = format.wide ? 6 : 4;
  Any power = modulus.reduce(cast(1, format.integer) << (distance >> squarings));
  for (int bit = squarings - 1; bit >= 0; --bit)
    power = modulus.multiply(power, power << (distance >> bit & 1));
  const Any residue = modulus.multiply(power, dividend.significand);
  const Any positive = residue + select(residue < 0, divisor.significand, 0);
  return scale(cast(positive, format.type), divisor.exponent);
}

Any fmod(const Any& dividend, const Any& divisor) {
  const Format format(dividend);
  const Any x = abs(dividend);
  const Any y = abs(divisor);
  const Any quotient = rint(x / y);
  const Any near = subtract_multiple(x, quotient, y);
  const Any corrected = select(near < 0, near + y, near);
  Var<Dynamic> rest = select(x < y, x, corrected);

  // The products above must not overflow, and the low half of `y` must not be subnormal.
  const Value<bool> long_quotient = quotient >= std::ldexp(1.0, format.fraction_bits - 3);
  const Value<bool> huge = x >= std::ldexp(1.0, format.bias - 1);
  const Value<bool> tiny = y <= std::ldexp(1.0, format.fraction_bits + 1 - format.bias);
  when((long_quotient | huge | tiny) & (x >= y), [&] {
    const Any exact = remainder_by_squaring(x, y);
    const Value<bool> finite = isfinite(x);
    rest = select(finite & (y > 0), exact, std::numeric_limits<double>::quiet_NaN());
  });
  return copysign(rest, dividend);
}

/// `x / y` rounded to nearest, where `x` is zero or at least `y` in size. Vulkan's division is a few ulps
/// out, which one step on the exact residual removes. The step falls just short, so it never moves a right
/// quotient.
Any rounded_quotient(const Any& x, const Any& y) {
  const NearOne parts(abs(y));
  const Any divisor = copysign(parts.factor * 0.5, y);
  const Any dividend = scale(x, -1 - cast<i32>(parts.exponent));
  const Any quotient = dividend / divisor;
  const Any step = subtract_multiple(dividend, quotient, divisor) / divisor;
  return select(isfinite(step), quotient + step * (1 - 0x1p-20), quotient);
}

}  // namespace
}  // namespace lang::portable

detail::Node detail::float_remainder(Node x, Node y) {
  const DType type = operand_type(Op::pow, x, y);
  const lang::Any dividend(convert(x, type));
  return lang::portable::fmod(dividend, lang::Any(convert(y, type))).node();
}

std::pair<lang::Any, lang::Any> detail::floor_divmod(const lang::Any& x, const lang::Any& y) {
  using lang::Any;
  const bool floats = is_float(x.dtype());
  if (!floats && !is_signed_integer(x.dtype())) return {x / y, x % y};
  const Any rest = floats ? fmod(x, y) : x % y;
  const Any truncated = floats ? lang::portable::rounded_quotient(x - rest, y) : x / y;
  const Value<bool> negative_divisor = y < 0;
  const Value<bool> exact = rest == 0;
  const Value<bool> signs_differ = (rest < 0) ^ negative_divisor;
  const Value<bool> below = signs_differ & !exact;
  const Any quotient = select(below, truncated - 1, truncated);
  const Any remainder = select(below, rest + y, rest);
  if (!floats) return {quotient, remainder};

  // The division may miss the whole number by a rounding. A zero or an infinity is that of `x / y`.
  const Any ratio = x / y;
  const Any lower = floor(quotient);
  const Value<bool> rounds_up = quotient - lower > 0.5;
  const Any whole = copysign(select(rounds_up, lower + 1, lower), ratio);
  // A device that multiplies by a reciprocal makes NaN of an infinity over a huge number.
  const Any unbounded = select(isinf(x) & isfinite(y), select(signbit(y), -x, x), ratio);
  return {select((y == 0) | isinf(x), unbounded, whole), copysign(remainder, y)};
}

}  // namespace anywarp
