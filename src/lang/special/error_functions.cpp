// The error function and the normal distribution. Only the tails of their inverses take a branch.

#include "lang/special/polynomials.hpp"

namespace anywarp::detail::untyped {
namespace {

using std::numbers::sqrt2;

/// `erfcx(x)`, from 0 to `dwarfs_one`.
Any scaled_tail(const Any& x) {
  const Any inverse = 1 / (x + 3);
  const Any tail = inverse * fitted::erfcx_ratio(fma(x, inverse, -0.5));
  return select(x < 1 / dwarfs_one(Format(x)), 1, tail);
}

/// `exp(factor * x * x)`, where the factor is a power of two. The exponential would magnify the rounding of
/// the square, so that is put back afterwards.
Any exp_of_square(const Any& x, double factor) {
  const Any square = x * x;
  const Any high = upper_half(x);
  const Any lost = fma(x - high, x + high, fma(high, high, -square));
  const Any rough = anywarp::exp(square * factor);
  return fma(rough, lost * factor, rough);
}

/// Every tail beyond this is zero, even in doubles.
constexpr double tails_end = 40;

/// `ndtr(-x)`, from 0 on.
Any normal_tail(const Any& x) {
  const Any bounded = at_most(x, tails_end);
  const Any scaled = 0.5 * scaled_tail(bounded * (sqrt2 / 2));
  return scaled * exp_of_square(bounded, -0.5);
}

/// `erfinv(x)`, given `rest = 1 - |x|`, which may hold more of its bits.
Any inverse_error(const Any& x, const Any& rest) {
  const Any w = -anywarp::log(rest * (2 - rest));
  return except_where(w > 5, x * fitted::erfinv_middle(w - 2.5), [&] {
    const Any v = -anywarp::log(rest);
    const Any root = anywarp::sqrt(v);
    const Any size = root + fitted::erfinv_tail(anywarp::log(v) - 3) / root;
    return copysign(select(rest == 0, infinity, size), x);
  });
}

}  // namespace

// The fourth root of the tail is nearly a polynomial, so this takes no exponential and no division.
Any erf(const Any& x) {
  const Any size = abs(x);
  const Any near_zero = fma(x, fitted::erf_near_zero(x * x), x);
  const Any root = fitted::erfc_fourth_root(at_most(size, Format(x).wide ? 6 : 4) - 1);
  const Any square = root * root;
  const Any far = fma(-square, square, 1);
  return select(size < 1, near_zero, select(x < 0, -far, far));
}

Any erfc(const Any& x) {
  const Any size = at_most(abs(x), tails_end);
  const Any scaled = scaled_tail(size);
  const Any tail = scaled * exp_of_square(size, -1);
  return select(x < 0, 2 - tail, tail);
}

Any erfcx(const Any& x) {
  const Any size = abs(x);
  const Any tail = select(size > dwarfs_one(Format(x)), std::numbers::inv_sqrtpi / size, scaled_tail(size));
  return except_where(x < 0, tail, [&] {
    const Any grown = exp_of_square(size, 1);
    return select(isfinite(grown), 2 * grown - tail, infinity);
  });
}

Any ndtr(const Any& x) {
  const Any tail = normal_tail(abs(x));
  return select(x > 0, 1 - tail, tail);
}

Any log_ndtr(const Any& x) {
  Var<Dynamic> result = x;
  when(x < 0, [&] {
    const Any size = at_most(-x, dwarfs_one(Format(x)));  // Beyond it, the square dwarfs the logarithm.
    const Any logarithm = anywarp::log(0.5 * scaled_tail(size * (sqrt2 / 2)));
    result = fma(-0.5 * x, x, logarithm);
  }).otherwise([&] { result = log1p(-normal_tail(x)); });
  return result;
}

Any erfinv(const Any& x) { return inverse_error(x, 1 - abs(x)); }

Any erfcinv(const Any& x) { return inverse_error(1 - x, select(x > 1, 2 - x, x)); }

Any ndtri(const Any& x) { return sqrt2 * inverse_error(2 * x - 1, 2 * select(x > 0.5, 1 - x, x)); }

}  // namespace anywarp::detail::untyped
