#include <limits>
#include <numbers>

#include "lang/portable_math.hpp"

namespace anywarp::lang::portable {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
using std::numbers::ln2;
using std::numbers::log2e;

/// ln 2 in two parts. The first times any exponent is exact.
struct SplitLn2 {
  explicit SplitLn2(const Format& format)
      : high(leading_bits(ln2, format.fraction_bits - 11)), low((ln2 - high) + 2.3190468138462996e-17) {}

  double high;
  double low;
};

Any power_of_two(const Format& format, const Any& exponent) {
  return bit_cast(cast(exponent + format.bias, format.integer) << format.fraction_bits, format.type);
}

/// e^r - 1 - r + addend, for |r| up to ln 2 / 2.
Any exp_tail(const Any& r, const Any& addend) {
  return fma(r * r, series(r, Format(r).wide ? 12 : 6, [](int k) { return inverse_factorial(k + 2); }),
             addend);
}

Any small_expm1(const Any& r) { return exp_tail(r, r); }

/// A power of two beyond which every result is zero or infinite.
double exponent_bound(const Format& format) { return format.bias + format.fraction_bits + 4; }

/// A number as `k ln 2 + rest`, with a whole `k`.
struct ReducedExponent {
  explicit ReducedExponent(const Any& x) : k(rint(x * log2e)) {
    const SplitLn2 split{Format(x)};
    const Any head = fma(k, -split.high, x);
    rest = fma(k, -split.low, head);
  }

  Any k;
  Any rest;
};

/// As `clamp`, for fewer instructions. A NaN stays.
Any limited(const Any& x, double low, double high) {
  const Any raised = select(x < low, low, x);
  return select(raised > high, high, raised);
}

/// A positive, finite x as 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
/// Then ln(1 + f) = 2 atanh(s) = 2 s + s * tail.
struct Logarithm {
  explicit Logarithm(const Any& x) {
    const Format format(x);
    const NearOne parts(x);
    exponent = parts.exponent;
    f = parts.factor - 1;
    s = f / (2 + f);
    const Any z = s * s;
    tail = z * series(z, format.wide ? 11 : 5, [](int k) { return 2.0 / (2 * k + 3); });
  }

  Any of_fraction() const { return f - s * (f - tail); }

  Any exponent;
  Any f;
  Any s;
  Any tail;
};

Any with_log_edges(const Any& x, const Any& ordinary) {
  const Any at_edge = select(x == 0, -infinity, select(x < 0, not_a_number, x));
  return select(x > 0 && x < infinity, ordinary, at_edge);
}

/// x^y for positive, finite x. The logarithm is carried in two parts, since y magnifies its error.
Any positive_pow(const Any& x, const Any& y) {
  const TwoParts logarithm = precise_log(x);
  const Any y_high = upper_half(y);
  const Any high = y_high * logarithm.high;
  const Any low = (y - y_high) * logarithm.high + y * logarithm.low;
  const double bound = exponent_bound(Format(x)) * ln2;
  const Scaled power = scaled_exp({limited(high, -bound, bound), select(abs(high) > bound, 0, low)});
  return scale(power.factor, power.exponent);
}

}  // namespace

TwoParts precise_log(const Any& x) {
  const SplitLn2 split{Format(x)};
  const Logarithm parts(x);
  const Any s_high = upper_half(parts.s);
  const Any divisor_high = upper_half(2 + parts.f);
  const Any divisor_low = parts.f - (divisor_high - 2);
  const Any s_low = ((parts.f - s_high * divisor_high) - s_high * divisor_low) / (2 + parts.f);

  const Any whole = parts.exponent * split.high;
  const Any rough = whole + 2 * s_high;
  const Any rest =
      ((whole - rough) + 2 * s_high) + (parts.exponent * split.low + 2 * s_low + parts.s * parts.tail);
  const Any high = upper_half(rough + rest);
  return {high, (rough - high) + rest};
}

// It carries each rounding error to the last addition.
Scaled scaled_exp(const TwoParts& x) {
  const SplitLn2 split{Format(x.high)};
  const Any k = rint((x.high + x.low) * log2e);
  const Any head = x.high - k * split.high;
  const Any tail = x.low - k * split.low;
  const Any r = head + tail;
  const Any lost = (head - r) + tail;
  const Any rough = 1 + r;
  const Any rest = ((1 - rough) + r) + exp_tail(r, lost * rough);
  return {rough + rest, whole_number(k)};
}

Any scale(const Any& x, const Any& exponent) {
  const Format format(x);
  const Any half = exponent >> 1;
  return x * power_of_two(format, half) * power_of_two(format, exponent - half);
}

NearOne::NearOne(const Any& x) {
  const Format format(x);
  const int lift = format.fraction_bits + 1;
  const Value<bool> subnormal = x < std::ldexp(1.0, 1 - format.bias);
  const Any bits = bit_cast(select(subnormal, x * std::ldexp(1.0, lift), x), format.integer);
  const Any power =
      (bits - bit_cast(format.number(std::numbers::sqrt2 / 2), format.integer)) >> format.fraction_bits;
  exponent = cast(cast<i32>(power) - select(subnormal, lift, 0), format.type);
  factor = bit_cast(bits - (power << format.fraction_bits), format.type);
}

Any exp(const Any& x) {
  const double bound = exponent_bound(Format(x)) * ln2;
  const ReducedExponent exponent(limited(x, -bound, bound));
  return scale(1 + small_expm1(exponent.rest), whole_number(exponent.k));
}

// The result is 2^k (e^rest - 1) + (2^k - 1). It is built from half of 2^k, which cannot overflow.
Any expm1(const Any& x) {
  const Format format(x);
  constexpr double vanished = -40;
  const ReducedExponent exponent(limited(x, vanished, (format.bias + 1.25) * ln2));
  const Any half_step = power_of_two(format, whole_number(exponent.k) - 1);
  const Any result = 2 * fma(half_step, small_expm1(exponent.rest), half_step - 0.5);
  return select(abs(x) < std::ldexp(1.0, -format.fraction_bits - 2), x, result);
}

Any exp2(const Any& x) {
  const double bound = exponent_bound(Format(x));
  const Any bounded = limited(x, -bound, bound);
  const Any k = rint(bounded);
  return scale(1 + small_expm1((bounded - k) * ln2), whole_number(k));
}

Any log(const Any& x) {
  const SplitLn2 split{Format(x)};
  const Logarithm parts(x);
  return with_log_edges(x, parts.exponent * split.high + (parts.of_fraction() + parts.exponent * split.low));
}

Any log2(const Any& x) {
  const Logarithm parts(x);
  return with_log_edges(x, parts.exponent + parts.of_fraction() * log2e);
}

Any pow(const Any& x, const Any& y) {
  const Format format(x);
  const Any base = abs(x);
  const Value<bool> extreme = base == 0 || isinf(x) || isinf(y);
  const Any limit = select((base > 1) == (y > 0), format.number(infinity), 0);
  const Any magnitude = select(base == 1, 1, select(extreme, limit, positive_pow(base, y)));
  const Value<bool> whole = rint(y) == y;
  const Value<bool> odd = whole && rint(y * 0.5) != y * 0.5;
  const Value<bool> undefined = isnan(x) || isnan(y) || (x < 0 && !extreme && !whole);
  const Any result = select(undefined, not_a_number, select(odd && signbit(x), -magnitude, magnitude));
  return select(y == 0 || x == 1, 1, result);
}

Any tanh(const Any& x) {
  const Format format(x);
  const SplitLn2 split(format);
  constexpr double saturated = 20;
  const Any twice = 2 * select(abs(x) > saturated, saturated, abs(x));
  const Any k = rint(twice * log2e);
  const Any step = power_of_two(format, whole_number(k));
  const Any grown = step * small_expm1((twice - k * split.high) - k * split.low) + (step - 1);
  return copysign(select(abs(x) >= saturated, 1, grown / (grown + 2)), x);
}

}  // namespace anywarp::lang::portable
