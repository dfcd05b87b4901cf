// Quotients, roots and powers of complex numbers, with NumPy's results at zeros, infinities and NaN.

#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {
namespace {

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
  const TracedComplex inverse = divide(one, product);
  product = either(exponent < 0, inverse, product);
  product = either(exponent == 1, base, product);
  product = either(exponent == 2, second, product);
  return either(exponent == 3, third, product);
}

/// The product as C has it: where both parts come to NaN, an infinite factor still gives an infinity.
TracedComplex product_with_infinities(const TracedComplex& a, const TracedComplex& b) {
  const auto is_infinite = [](const TracedComplex& z) { return isinf(z.real) | isinf(z.imag); };
  const auto direction = [&](const TracedComplex& z) {
    const Value<bool> infinite = is_infinite(z);
    const auto of_part = [&](const Any& part) -> Any {
      return select(isinf(part), copysign(1, part), select(infinite | isnan(part), copysign(0, part), part));
    };
    return TracedComplex{of_part(z.real), of_part(z.imag)};
  };
  const TracedComplex plain = a * b;
  const TracedComplex first = direction(a);
  const TracedComplex recovered = first * direction(b) * Format(a.real).number(infinity);
  const Value<bool> lost = isnan(plain.real) & isnan(plain.imag) & (is_infinite(a) | is_infinite(b));
  return either(lost, recovered, plain);
}

}  // namespace

TracedComplex divide(const TracedComplex& a, const TracedComplex& b) {
  const Divisor divisor(b);
  const TracedComplex n = a * divisor.shrink;
  const TracedComplex if_flat{n.real + n.imag * divisor.slope, n.imag - n.real * divisor.slope};
  const TracedComplex if_steep{n.real * divisor.slope + n.imag, n.imag * divisor.slope - n.real};
  const Value<bool> by_zero = is_origin(b);
  const Any factor = select(by_zero, infinity, 1 / divisor.length);
  return either(by_zero, a, either(divisor.flat, if_flat, if_steep)) * factor;
}

TracedComplex reciprocal(const TracedComplex& z) {
  const Divisor divisor(z);
  const Any major = divisor.shrink / divisor.length;
  const Any minor = divisor.slope * divisor.shrink / divisor.length;
  return conj(either(divisor.flat, {major, minor}, {minor, major}));
}

TracedComplex sqrt(const TracedComplex& z) {
  const Format format(z.real);
  // The parts are scaled by the square of `gain`, so that their sum neither overflows nor loses bits.
  const Any size = abs(z.real) + abs(z.imag);
  const Any gain = select(size > 1, 0.5, format.number(std::ldexp(1.0, format.fraction_bits)));
  const TracedComplex scaled = z * (gain * gain);
  const Any length = hypot(scaled.real, scaled.imag);
  const Any root = anywarp::sqrt((abs(scaled.real) + length) * 0.5) / gain;
  const Any major = select(isinf(z.imag), infinity, root);
  const Any ratio = abs(z.imag) / (2 * root);
  const Any minor = select(isinf(z.imag), infinity, select(size == 0, 0, ratio));
  const TracedComplex upper = either(z.real < 0, {minor, major}, {major, minor});
  return {upper.real, copysign(upper.imag, z.imag)};
}

TracedComplex sign(const TracedComplex& z) {
  const Format format(z.real);
  const Any size = abs(z.real) + abs(z.imag);
  const TracedComplex scaled = z * select(size > 1, 0.5, format.number(dwarfs_one(format)));
  const Any length = hypot(scaled.real, scaled.imag);
  const TracedComplex finite{scaled.real / length, scaled.imag / length};
  const TracedComplex along_axis{select(isinf(z.real), copysign(1, z.real), 0),
                                 select(isinf(z.imag), copysign(1, z.imag), 0)};
  const Value<bool> one_infinite = (isinf(z.real) ^ isinf(z.imag)) & !isnan(size);
  return either(size == 0, complex_constant(format, 0, 0), either(one_infinite, along_axis, finite));
}

TracedComplex pow(const TracedComplex& base, const TracedComplex& exponent) {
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
    give(exp(product_with_infinities(exponent, log(base))));
  });
  const Any of_zero = select(exponent.real > 0, 0, format.number(not_a_number));
  const TracedComplex computed{real, imag};
  const TracedComplex power = either(is_origin(base), {of_zero, of_zero}, computed);
  const TracedComplex one = complex_constant(format, 1, 0);
  return either(is_origin(exponent), one, power);
}

}  // namespace anywarp::detail::untyped
