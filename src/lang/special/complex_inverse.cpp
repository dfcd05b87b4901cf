// The inverse trigonometric and hyperbolic functions of complex numbers, by the formulas of Kahan's "Branch
// Cuts for Complex Elementary Functions". Each works in the upper half plane, and takes a sign at the end.

#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {
namespace {

TracedComplex with_parts_swapped(const TracedComplex& z) { return {z.imag, z.real}; }

/// Whether either part is infinite, or so large that 1 is nothing beside it.
Value<bool> is_remote(const TracedComplex& z) {
  const double bound = dwarfs_one(Format(z.real));
  return (abs(z.real) > bound) | (abs(z.imag) > bound);
}

/// What the arc sine and the arc cosine share.
struct Arc {
  explicit Arc(const TracedComplex& z)
      : height(abs(z.imag)),
        remote(is_remote(z)),
        below(sqrt(TracedComplex{1 - z.real, height})),
        above(sqrt(TracedComplex{1 + z.real, height})) {
    const Any near = asinh(fma(below.real, above.imag, below.imag * above.real));
    depth = except_where(remote, near, [&] { return log(z).real + ln2; });
  }

  Any height;
  Value<bool> remote;
  /// The roots of `1 - z` and `1 + z`, with no negative part.
  TracedComplex below;
  TracedComplex above;
  /// The size of the result's imaginary part.
  Any depth;
};

}  // namespace

TracedComplex asin(const TracedComplex& z) {
  const Arc arc(z);
  const Any cosine = fma(arc.below.real, arc.above.real, arc.below.imag * arc.above.imag);
  const Any angle = atan2(z.real, select(arc.remote, arc.height, cosine));
  return {select(z.real == 0, z.real, angle), copysign(arc.depth, z.imag)};
}

TracedComplex acos(const TracedComplex& z) {
  const Arc arc(z);
  const TracedComplex toward = either(arc.remote, {z.real, arc.height}, {arc.above.real, arc.below.real});
  const Any angle = atan2(toward.imag, toward.real);
  return {select(z.real == 0, pi / 2, select(arc.remote, angle, 2 * angle)), -copysign(arc.depth, z.imag)};
}

TracedComplex asinh(const TracedComplex& z) { return with_parts_swapped(asin(with_parts_swapped(z))); }

TracedComplex acosh(const TracedComplex& z) {
  const TracedComplex arc = acos(z);
  return {abs(arc.imag), copysign(arc.real, z.imag)};
}

TracedComplex atanh(const TracedComplex& z) {
  const Any x = abs(z.real);
  const Any y = abs(z.imag);
  const Any rest = 1 - x;
  const Any y_squared = y * y;
  const Any usual = 0.25 * log1p(4 * x / fma(rest, rest, y_squared));
  const Value<bool> remote = is_remote(z);
  const Value<bool> by_pole = (x == 1) & (y < 1 / dwarfs_one(Format(x)));
  const Any real = except_where(remote | by_pole, usual, [&] {
    const Any beside_pole = 0.5 * (ln2 - anywarp::log(y));
    const Any far = select(isinf(x) | isinf(y), 0, reciprocal(TracedComplex{x, y}).real);
    return select(remote, far, beside_pole);
  });
  const Any angle = 0.5 * atan2(2 * y, fma(rest, 1 + x, -y_squared));
  const Value<bool> at_right_angle = remote & !isnan(y) & (isinf(y) | !isnan(x));
  return {select(x == 0, z.real, copysign(real, z.real)),
          copysign(select(at_right_angle, pi / 2, angle), z.imag)};
}

TracedComplex atan(const TracedComplex& z) { return with_parts_swapped(atanh(with_parts_swapped(z))); }

}  // namespace anywarp::detail::untyped
