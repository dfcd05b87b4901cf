// Functions of complex numbers, with NumPy's results at zeros, infinities and NaN.

#include <limits>
#include <numbers>

#include "anywarp/detail/numerics.hpp"
#include "lang/portable_math.hpp"

namespace anywarp::detail {
namespace {

using lang::Any;
using lang::portable::Format;

constexpr double infinite_part = std::numeric_limits<double>::infinity();
constexpr double undefined_part = std::numeric_limits<double>::quiet_NaN();

TracedComplex either(const Value<bool>& condition, const TracedComplex& yes, const TracedComplex& no) {
  return {select(condition, yes.real, no.real), select(condition, yes.imag, no.imag)};
}

TracedComplex complex_constant(const Format& format, double real, double imag) {
  return {format.number(real), format.number(imag)};
}

Value<bool> is_origin(const TracedComplex& z) { return abs(z.real) + abs(z.imag) == 0; }

/// A divisor in the form of Smith's method, which squares nothing.
struct Divisor {
  explicit Divisor(const TracedComplex& z) : flat(abs(z.real) >= abs(z.imag)) {
    const Format format(z.real);
    const Any longer = select(flat, z.real, z.imag);
    const Any shorter = select(flat, z.imag, z.real);
    shrink = select(abs(longer) > std::ldexp(1.0, format.bias - 3), 0.0625, format.number(1));
    const Any major = longer * shrink;
    const Any minor = shorter * shrink;
    slope = minor / major;
    length = major + minor * slope;
  }

  /// Whether the real part is the longer one.
  Value<bool> flat;
  /// A factor for the dividend too. It keeps `length` finite, and its reciprocal normal.
  Any shrink;
  Any slope;
  Any length;
};

/// NumPy multiplies out whole exponents that are smaller than this.
constexpr int multiplied_exponents = 100;

TracedComplex whole_power(const TracedComplex& base, const Value<i32>& exponent) {
  const TracedComplex one = complex_constant(Format(base.real), 1, 0);
  const Value<i32> count = abs(exponent);
  TracedComplex product = one;
  TracedComplex square = base;
  for (int bit = 1; bit < multiplied_exponents; bit *= 2) {
    const TracedComplex longer = product * square;
    product = either((count & bit) != 0, longer, product);
    square = square * square;
  }
  // The first three powers have no factor of 1, which would turn an infinity's other part into NaN.
  const TracedComplex second = base * base;
  const TracedComplex third = base * second;
  const TracedComplex inverse = complex_divide(one, product);
  product = either(exponent < 0, inverse, product);
  product = either(exponent == 1, base, product);
  product = either(exponent == 2, second, product);
  return either(exponent == 3, third, product);
}

}  // namespace

TracedComplex complex_divide(const TracedComplex& a, const TracedComplex& b) {
  const Divisor divisor(b);
  const TracedComplex n = a * divisor.shrink;
  const TracedComplex if_flat{n.real + n.imag * divisor.slope, n.imag - n.real * divisor.slope};
  const TracedComplex if_steep{n.real * divisor.slope + n.imag, n.imag * divisor.slope - n.real};
  const Value<bool> by_zero = is_origin(b);
  const Any factor = select(by_zero, infinite_part, 1 / divisor.length);
  return either(by_zero, a, either(divisor.flat, if_flat, if_steep)) * factor;
}

TracedComplex complex_reciprocal(const TracedComplex& z) {
  const Divisor divisor(z);
  const Any major = divisor.shrink / divisor.length;
  const Any minor = divisor.slope * divisor.shrink / divisor.length;
  return conj(either(divisor.flat, {major, minor}, {minor, major}));
}

TracedComplex complex_sqrt(const TracedComplex& z) {
  const Format format(z.real);
  // The parts are scaled by the square of `gain`, so that their sum neither overflows nor loses bits.
  const Any size = abs(z.real) + abs(z.imag);
  const Any gain = select(size > 1, 0.5, format.number(std::ldexp(1.0, format.fraction_bits)));
  const TracedComplex scaled = z * (gain * gain);
  const Any length = hypot(scaled.real, scaled.imag);
  const Any root = sqrt((abs(scaled.real) + length) * 0.5) / gain;
  const Any major = select(isinf(z.imag), infinite_part, root);
  const Any ratio = abs(z.imag) / (2 * root);
  const Any minor = select(isinf(z.imag), infinite_part, select(size == 0, 0, ratio));
  const TracedComplex upper = either(z.real < 0, {minor, major}, {major, minor});
  return {upper.real, copysign(upper.imag, z.imag)};
}

TracedComplex complex_exp(const TracedComplex& z) {
  const Format format(z.real);
  // A length that would overflow is applied as two factors, since a part may still be finite.
  const Value<bool> large = z.real > (format.bias - 1) * std::numbers::ln2;
  const Any first = exp(select(large, z.real * 0.5, z.real));
  const Any second = select(large, first, 1);
  const TracedComplex direction{cos(z.imag), sin(z.imag)};
  const TracedComplex result = direction * first * second;

  const TracedComplex limit{first, select(large, undefined_part, copysign(first, z.imag))};
  const Value<bool> no_direction = isnan(direction.real);
  const TracedComplex off_axis = either(isinf(z.real) & no_direction, limit, result);
  return {off_axis.real, select(z.imag == 0, z.imag, off_axis.imag)};
}

TracedComplex complex_power(const TracedComplex& base, const TracedComplex& exponent) {
  const Format format(base.real);
  Var<Dynamic> real = base.real;
  Var<Dynamic> imag = base.imag;
  const auto give = [&](const TracedComplex& z) {
    real = z.real;
    imag = z.imag;
  };
  const Value<bool> whole = rint(exponent.real) == exponent.real;
  const Value<bool> small = abs(exponent.real) < multiplied_exponents;
  when(whole & small & (exponent.imag == 0), [&] { give(whole_power(base, exponent.real)); }).otherwise([&] {
    const Any length = hypot(base.real, base.imag);
    const Any angle = atan2(base.imag, base.real);
    const Value<bool> unknown = isnan(angle);  // An infinity whose other part is NaN is still an infinity.
    const Any known_angle = select(unknown, 0, angle);
    give(complex_exp(exponent * TracedComplex{log(length), known_angle}));
  });
  const Any of_zero = select(exponent.real > 0, 0, format.number(undefined_part));
  const TracedComplex computed{real, imag};
  const TracedComplex power = either(is_origin(base), {of_zero, of_zero}, computed);
  const TracedComplex one = complex_constant(format, 1, 0);
  return either(is_origin(exponent), one, power);
}

}  // namespace anywarp::detail
