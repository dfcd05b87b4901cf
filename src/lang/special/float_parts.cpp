// Exponents and neighbours of floats.

#include "base/fail.hpp"
#include "lang/special/tools.hpp"

namespace anywarp::detail::untyped {
namespace {

/// The bits of a float of any width, without its sign.
Any magnitude_bits(const Any& x) {
  const Any bits = bit_cast(x, bits_type(x.dtype()));
  return bits & cast(low_bits(8 * size_of(x.dtype()) - 1), bits.dtype());
}

/// The float with these bits below its sign, and the sign of `model`.
Any with_magnitude_bits(const Any& magnitude, const Any& model) {
  const Any bits = bit_cast(model, bits_type(model.dtype()));
  const Any sign = bits ^ magnitude_bits(model);
  return bit_cast(cast(magnitude | sign, bits.dtype()), model.dtype());
}

}  // namespace

std::pair<Any, Value<i32>> frexp(const Any& x) {
  const lang::portable::NearOne parts(abs(x));
  const Value<bool> halved = parts.factor >= 1;
  const Any mantissa = copysign(select(halved, parts.factor * 0.5, parts.factor), x);
  const Value<i32> exponent = cast<i32>(lang::portable::whole_number(parts.exponent)) + cast<i32>(halved);
  const Value<bool> ordinary = isfinite(x) & (x != 0);
  return {select(ordinary, mantissa, x), select(ordinary, exponent, 0)};
}

Any ldexp(const Any& x, const Any& exponent) {
  if (is_float(exponent.dtype()))
    fail(ErrorCode::invalid_kernel, "ldexp takes an integer exponent, but got {}", name_of(exponent.dtype()));
  const Format format(x);
  const int beyond = format.bias + format.fraction_bits + 3;
  const auto [mantissa, own] = frexp(x);
  const Any capped = min(exponent, 2 * beyond);
  const Value<i32> added = is_signed_integer(capped.dtype()) ? max(capped, -2 * beyond) : capped;
  return lang::portable::scale(mantissa, clamp(own + added, -beyond, beyond));
}

// These two also take small floats, and step in their own type.
Any nextafter(const Any& x, const Any& y) {
  const Any from = magnitude_bits(x);
  const Any to = magnitude_bits(y);
  const Value<bool> outward = (signbit(x) == signbit(y)) & (to > from);
  const Any stepped = with_magnitude_bits(select(outward, from + 1, from - 1), x);
  const Any from_zero = with_magnitude_bits(min(to, 1), y);
  const Any next = select(from == 0, from_zero, stepped);
  const Value<bool> same = (signbit(x) == signbit(y)) & (to == from);
  return select(isnan(x), x, select(isnan(y) | same, y, next));
}

Any spacing(const Any& x) {
  const Any start = select(magnitude_bits(x) == 0, cast(0, x.dtype()), x);
  const Any step = with_magnitude_bits(magnitude_bits(x) + 1, start) - start;
  return select(isfinite(x), step, not_a_number);
}

}  // namespace anywarp::detail::untyped
