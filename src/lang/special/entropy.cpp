// The sigmoid, and the terms of entropies.

#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {

Any expit(const Any& x) {
  const Any odds = anywarp::exp(-abs(x));
  return select(x < 0, odds, 1) / (1 + odds);
}

Any log_expit(const Any& x) {
  const Any loss = log1p(anywarp::exp(-abs(x)));
  return select(x < 0, x - loss, -loss);
}

Any logit(const Any& x) {
  const Any rest = 1 - x;
  const Any far = anywarp::log(x / rest);
  const Any near_half = log1p((2 * x - 1) / rest);
  return select(abs(x - 0.5) < 0.2, near_half, far);
}

Any entr(const Any& x) { return select(x < 0, -infinity, select(x == 0, 0, -x * anywarp::log(x))); }

Any rel_entr(const Any& x, const Any& y) {
  const Any ratio = x / y;
  const Value<bool> close = (ratio > 0.5) & (ratio < 2);
  const Any near_one = log1p((x - y) / y);
  const Any usual = select(close, near_one, anywarp::log(ratio));
  const Value<bool> extreme = (ratio < std::ldexp(1.0, 1 - Format(x).bias)) | !isfinite(ratio);
  const Any logarithm = except_where(extreme, usual, [&] {
    const Any first = anywarp::log(x);
    return first - anywarp::log(y);
  });
  const Any at_edge = select((x == 0) & (y >= 0), 0, Format(x).number(infinity));
  return select(isnan(x) | isnan(y) | ((x > 0) & (y > 0)), x * logarithm, at_edge);
}

Any xlogy(const Any& x, const Any& y) { return select((x == 0) & !isnan(y), 0, x * anywarp::log(y)); }

Any xlog1py(const Any& x, const Any& y) { return select((x == 0) & !isnan(y), 0, x * log1p(y)); }

}  // namespace anywarp::detail::untyped
