// The beta function and its logarithm.

#include "lang/special/gamma.hpp"

namespace anywarp::detail::untyped {
namespace {

/// The arguments in rising order. Where one is a pole and their sum is a pole too, the two cancel, and
/// `beta(p, q)` is `(-1)^q beta(1 - p - q, q)`. Such arguments are replaced by those.
struct BetaArguments {
  BetaArguments(const Any& x, const Any& y) {
    const Any lower = min(x, y);
    const Any higher = max(x, y);
    const Value<bool> cancels = is_pole(lower) & (higher > 0) & is_whole(higher) & (lower + higher <= 0);
    const Any replaced = select(cancels, 1 - lower - higher, lower);
    p = min(replaced, higher);
    q = max(replaced, higher);
    sum = p + q;
    negated = cancels & is_odd(higher);
    infinite = is_pole(p) | is_pole(q);
  }

  Any p;
  Any q;
  Any sum;
  Value<bool> negated;
  Value<bool> infinite;
};

Value<bool> has_negative_gamma(const Any& x) { return (x < 0) & is_odd(floor(x)); }

/// The large terms of Stirling's formula are cancelled by hand, so that they are never rounded.
Any log_of_beta(const BetaArguments& arguments) {
  const Any& p = arguments.p;
  const Any& q = arguments.q;
  const Any& sum = arguments.sum;
  const Any of_p = gammaln(p);
  Var<Dynamic> result = of_p;
  when((q > stirling_start) & (sum > stirling_start), [&] {
    const Any share = p / sum;
    const Any log_sum = anywarp::log(sum);
    const Any rest_of_q = stirling_rest(q);
    const Any rests = rest_of_q - stirling_rest(sum);
    const Any common = fma(q - 0.5, log1p(-share), rests);
    const Any rest_of_p = stirling_rest(p) + log_root_two_pi;
    const Any large_p = fma(p - 0.5, anywarp::log(share), fma(log_sum, -0.5, rest_of_p));
    const Any small_p = fma(p, 1 - log_sum, of_p);
    const Any limit = select(p > 0, -infinity, Format(p).number(infinity));
    result = select(isinf(sum), limit, common + select(p > stirling_start, large_p, small_p));
  }).otherwise([&] {
    const Any of_q = gammaln(q);
    result = of_p + (of_q - gammaln(sum));
  });
  return result;
}

/// The quotient of gamma functions, for arguments within `gamma_ratio_limit`.
Any quotient_of_gammas(const BetaArguments& arguments) {
  const ScaledRatio first = gamma_as_ratio(arguments.p);
  const ScaledRatio second = gamma_as_ratio(arguments.q);
  const ScaledRatio both = gamma_as_ratio(arguments.sum);
  const Any inverse = both.denominator / both.numerator;
  const Any rest = second.numerator / second.denominator * inverse;
  const Any rough = first.numerator / first.denominator * rest;

  // Gamma magnifies the rounding of the sum, which its derivative puts back.
  const Any taken = arguments.sum - arguments.q;
  const Any lost_of_p = arguments.p - taken;
  const Any lost = lost_of_p + (arguments.q - (arguments.sum - taken));
  const Any mended = fma(-lost * digamma(arguments.sum), rough, rough);
  return ldexp(select(isfinite(mended), mended, rough), first.exponent + second.exponent - both.exponent);
}

}  // namespace

Any beta(const Any& x, const Any& y) {
  const BetaArguments arguments(x, y);
  const Any reach = max(max(-arguments.p, arguments.q), abs(arguments.sum));
  Var<Dynamic> result = reach;
  when(reach <= gamma_ratio_limit, [&] { result = quotient_of_gammas(arguments); }).otherwise([&] {
    const Any size = anywarp::exp(log_of_beta(arguments));
    Value<bool> negative = false;
    for (const Any& argument : {arguments.p, arguments.q, arguments.sum})
      negative = negative ^ has_negative_gamma(argument);
    result = select(negative, -size, size);
  });
  const Any finite = result;
  return select(arguments.infinite, infinity, select(arguments.negated, -finite, finite));
}

Any betaln(const Any& x, const Any& y) {
  const BetaArguments arguments(x, y);
  const Any finite = log_of_beta(arguments);
  return select(arguments.infinite, infinity, finite);
}

}  // namespace anywarp::detail::untyped
