// Functions that take integers as well as floats. Both operands have one type.

#include "anywarp/detail/numerics.hpp"
#include "base/fail.hpp"
#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {
namespace {

/// The absolute value as an unsigned integer, which holds that of the lowest integer too.
Any unsigned_magnitude(const Any& x) {
  if (is_float(x.dtype()))
    fail(ErrorCode::invalid_kernel, "gcd and lcm take integers, but got {}", name_of(x.dtype()));
  return cast(abs(x), bits_type(x.dtype()));
}

}  // namespace

Any floor_divide(const Any& x, const Any& y) { return floor_divmod(x, y).first; }

Any floor_remainder(const Any& x, const Any& y) { return floor_divmod(x, y).second; }

Any power(const Any& x, const Any& y) {
  return is_float(x.dtype()) ? anywarp::pow(x, y) : integer_power(x, y);
}

Any fmin(const Any& x, const Any& y) { return select(isnan(x) | (y < x), y, x); }

Any fmax(const Any& x, const Any& y) { return select(isnan(x) | (y > x), y, x); }

// Euclid's algorithm takes at most 93 rounds for 64 bits.
Any gcd(const Any& x, const Any& y) {
  Var<Dynamic> larger = unsigned_magnitude(x);
  Var<Dynamic> smaller = unsigned_magnitude(y);
  while_loop([&] { return smaller != 0; },
             [&] {
               const Any rest = larger % smaller;
               larger = smaller;
               smaller = rest;
             });
  return cast(larger, x.dtype());
}

Any lcm(const Any& x, const Any& y) {
  const Any divisor = cast(gcd(x, y), bits_type(x.dtype()));
  const Any factor = unsigned_magnitude(x) / divisor;
  return cast(factor * unsigned_magnitude(y), x.dtype());
}

}  // namespace anywarp::detail::untyped
