#include <numbers>

#include "lang/portable_math.hpp"

namespace anywarp::lang::portable {
namespace {

using std::numbers::pi;

/// The binary fraction of 2 / pi, after 64 zero bits.
constexpr std::array<u32, 40> two_over_pi{
    0x00000000, 0x00000000, 0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
    0xFE5163AB, 0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E,
    0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B,
    0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D,
    0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046, 0xFC7B6BAB};

/// An angle as `quadrant * pi / 2 + rest`, with |rest| up to pi / 4.
struct Angle {
  Value<u32> quadrant;
  Any rest;
};

constexpr int small_angle_bits = 8;

/// Cody and Waite's reduction: pi / 2 in three parts, of which two multiply exactly.
Angle reduce_small(const Any& x) {
  const int bits = Format(x).fraction_bits + 1 - small_angle_bits;
  constexpr double beyond_double = 6.123233995736766e-17;
  const double first = leading_bits(pi / 2, bits);
  const double second = leading_bits((pi / 2 - first) + beyond_double, bits);
  const double third = ((pi / 2 - first) - second) + beyond_double;
  const Any k = rint(x * (2 / pi));
  return {cast<u32>(whole_number(k)), ((x - k * first) - k * second) - k * third};
}

/// So many words of `two_over_pi` from word `first` on, which is below 2^`index_bits`. Selections move the
/// table by each bit of the index in turn, since lavapipe takes seconds to compile an indexed table.
std::vector<Value<u32>> words_of_two_over_pi(const Value<u32>& first, int index_bits, std::size_t count) {
  std::vector<Value<u32>> words(two_over_pi.begin(), two_over_pi.end());
  for (int bit = index_bits - 1; bit >= 0; --bit) {
    const std::size_t step = std::size_t{1} << bit;
    const Value<bool> moves = (first >> bit & 1) != 0;
    for (std::size_t i = 0; i < count + step - 1 && i + step < words.size(); ++i)
      words[i] = select(moves, words[i + step], words[i]);
  }
  words.resize(count);
  return words;
}

/// Payne and Hanek's reduction: the significand times the only bits of 2 / pi that affect the result
/// modulo 4, as a fixed-point number with two bits before the point.
Angle reduce_large(const Any& x) {
  const Format format(x);
  const int limbs = format.wide ? 6 : 4;
  const Value<u64> bits = bit_cast(x, format.integer);
  const Value<u64> significand = (bits & low_bits(format.fraction_bits)) | u64{1} << format.fraction_bits;
  const Value<u32> start =
      cast<u32>(bits >> format.fraction_bits) + (62 - format.bias - format.fraction_bits);

  const std::vector<Value<u32>> table = words_of_two_over_pi(start / 32, format.wide ? 6 : 3, limbs + 1);
  const auto window = [&](int limb) -> Value<u64> {  // Limb 0 is the least significant.
    const int word = limbs - 1 - limb;
    return high_word(join_words(table[word + 1], table[word]) << (start % 32));
  };
  std::vector<Value<u32>> product(limbs, 0);
  for (int half = 0; half < (format.wide ? 2 : 1); ++half) {
    const Value<u32> factor = significand >> (32 * half);
    Value<u64> carry = 0;
    for (int limb = half; limb < limbs; ++limb) {
      const Value<u64> sum = window(limb - half) * factor + product[limb] + carry;
      product[limb] = low_word(sum);
      carry = high_word(sum);
    }
  }

  constexpr u64 half_quadrant = u64{1} << 61;
  const Value<u64> rounded = join_words(product[limbs - 2], product[limbs - 1]) + half_quadrant;
  const Any fraction = cast(cast<i64>((rounded & low_bits(62)) - half_quadrant), format.type) +
                       cast(product[limbs - 3], format.type) * 0x1p-32 +
                       cast(product[limbs - 4], format.type) * 0x1p-64;
  return {rounded >> 62, fraction * (pi / 2 * 0x1p-62)};
}

/// Reduces |x|. The rest is NaN if x is not finite.
Angle reduce(const Any& x) {
  const Any size = abs(x);
  const Angle small = reduce_small(size);
  Var<u32> quadrant = small.quadrant;
  Var<Dynamic> rest = small.rest;
  when(size >= 1 << small_angle_bits && isfinite(size), [&] {
    const Angle large = reduce_large(size);
    quadrant = large.quadrant;
    rest = large.rest;
  });
  return {quadrant, rest};
}

double alternating(int k) { return k % 2 == 0 ? 1 : -1; }

Any small_sin(const Any& r) {
  const Any z = r * r;
  const auto coefficient = [](int k) { return -alternating(k) * inverse_factorial(2 * k + 3); };
  return fma(r * z, series(z, Format(r).wide ? 8 : 4, coefficient), r);
}

Any small_cos(const Any& r) {
  return series(r * r, Format(r).wide ? 10 : 6,
                [](int k) { return alternating(k) * inverse_factorial(2 * k); });
}

Any sine_in(const Value<u32>& quadrant, const Any& rest) {
  const Any magnitude = select((quadrant & 1) != 0, small_cos(rest), small_sin(rest));
  return select((quadrant & 2) != 0, -magnitude, magnitude);
}

Any odd_extension(const Any& x, const Any& at_magnitude) {
  return select(signbit(x), -at_magnitude, at_magnitude);
}

}  // namespace

Any sin(const Any& x) {
  const Angle angle = reduce(x);
  return odd_extension(x, sine_in(angle.quadrant, angle.rest));
}

Any cos(const Any& x) {
  const Angle angle = reduce(x);
  return sine_in(angle.quadrant + 1, angle.rest);
}

Any tan(const Any& x) {
  const Angle angle = reduce(x);
  const Any sine = small_sin(angle.rest);
  const Any cosine = small_cos(angle.rest);
  const Value<bool> turned = (angle.quadrant & 1) != 0;
  return odd_extension(x, select(turned, -cosine, sine) / select(turned, sine, cosine));
}

Any atan2(const Any& y, const Any& x) {
  const Format format(x);
  const Value<bool> steep = abs(y) > abs(x);
  const Any shorter = abs(select(steep, x, y));
  const Any longer = abs(select(steep, y, x));
  const Any slope = select(longer == 0, shorter, select(shorter == longer, 1, shorter / longer));

  // Above tan(pi / 8), measure from the diagonal, so that the series converges quickly.
  const Value<bool> diagonal = slope > std::numbers::sqrt2 - 1;
  const Any t = select(diagonal, (slope - 1) / (slope + 1), slope);
  const Any z = t * t;
  const Any arc =
      fma(t * z, series(z, format.wide ? 21 : 9, [](int k) { return -alternating(k) / (2 * k + 3); }), t);

  Any angle = select(diagonal, pi / 4 + arc, arc);
  angle = select(steep, pi / 2 - angle, angle);
  angle = select(signbit(x), pi - angle, angle);
  return select(isnan(x), x, copysign(angle, y));
}

}  // namespace anywarp::lang::portable
