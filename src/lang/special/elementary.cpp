// The elementary functions of real numbers that the IR has no operation for.

#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {
namespace {

/// The greater of two logarithms, plus `excess` of the distance between them.
template <class Excess>
Any add_logarithms(const Any& x, const Any& y, Excess excess) {
  const Any distance = select(x == y, 0, abs(x - y));  // Two infinities are no distance apart.
  const Any greater = select(x > y, x, y);
  return greater + excess(distance);
}

}  // namespace

Any expm1(const Any& x) { return lang::portable::expm1(x); }

Any log1p(const Any& x) {
  const Any sum = 1 + x;
  const Any lost = (x - (sum - 1)) / sum;
  const Any logarithm = anywarp::log(sum);
  return select(sum == 1, x, select(isfinite(logarithm), logarithm + lost, logarithm));
}

// A guess of eight bits has an exact cube, and so an exact residual. The binomial series of that gives the
// rest of the root, which is therefore exact for a cube.
Any cbrt(const Any& x) {
  const Format format(x);
  const lang::portable::NearOne parts(abs(x));
  const Any third = rint(parts.exponent * (1.0 / 3));
  const Any left_over = parts.exponent - 3 * third;
  const auto by_left_over = [&](double factor) -> Any {
    return select(left_over > 0, factor, select(left_over < 0, 1 / factor, format.number(1)));
  };
  const auto binomial = [](int k) {
    double coefficient = 1;
    for (int i = 0; i < k; ++i) coefficient *= (1.0 / 3 - i) / (i + 1);
    return coefficient;
  };
  const Any rough = lang::portable::series(parts.factor - 1, 3, binomial);
  const Any guess = rint(rough * by_left_over(std::cbrt(2.0)) * 128) * (1.0 / 128);
  const Any cube = guess * guess * guess;
  const Any excess = (parts.factor * by_left_over(2) - cube) / cube;
  const Any slope =
      lang::portable::series(excess, format.wide ? 9 : 4, [&](int k) { return binomial(k + 1); });
  const Any root =
      lang::portable::scale(fma(guess * excess, slope, guess), lang::portable::whole_number(third));
  return select(isfinite(x) & (x != 0), copysign(root, x), x);
}

// Where the exponential would overflow before the result, these two square that of half the argument.
Any sinh(const Any& x) {
  const Any size = abs(x);
  const Value<bool> large = size > exp_limit(Format(x));
  const Any grown = expm1(select(large, size * 0.5, size));
  return copysign(select(large, 0.5 * grown * grown, 0.5 * (grown + grown / (grown + 1))), x);
}

Any cosh(const Any& x) {
  const Any size = abs(x);
  const Value<bool> large = size > exp_limit(Format(x));
  const Any grown = anywarp::exp(select(large, size * 0.5, size));
  return select(large, 0.5 * grown * grown, fma(grown, 0.5, 0.5 / grown));
}

Any asinh(const Any& x) {
  const Any size = abs(x);
  const Value<bool> large = size > dwarfs_one(Format(x));
  const Any square = size * size;
  const Any logarithm = log1p(select(large, size, size + square / (1 + anywarp::sqrt(1 + square))));
  return copysign(select(large, logarithm + ln2, logarithm), x);
}

Any acosh(const Any& x) {
  const Any above = x - 1;
  const Value<bool> large = x > dwarfs_one(Format(x));
  const Any logarithm = log1p(select(large, above, above + anywarp::sqrt(fma(above, above, 2 * above))));
  return select(x < 1, not_a_number, select(large, logarithm + ln2, logarithm));
}

Any atanh(const Any& x) {
  const Any size = abs(x);
  return select(size > 1, not_a_number, copysign(0.5 * log1p(2 * size / (1 - size)), x));
}

Any deg2rad(const Any& x) { return x * (pi / 180); }

Any rad2deg(const Any& x) { return x * (180 / pi); }

Any logaddexp(const Any& x, const Any& y) {
  return add_logarithms(x, y, [](const Any& distance) { return log1p(anywarp::exp(-distance)); });
}

Any logaddexp2(const Any& x, const Any& y) {
  return add_logarithms(x, y, [](const Any& distance) {
    return select(distance == 0, 1, log1p(anywarp::exp2(-distance)) * std::numbers::log2e);
  });
}

Any heaviside(const Any& x, const Any& y) { return select(x > 0, 1, select(x < 0, 0, select(x == 0, y, x))); }

}  // namespace anywarp::detail::untyped
