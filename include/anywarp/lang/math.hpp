#pragma once

#include <limits>
#include <numbers>

#include "anywarp/lang/arithmetic.hpp"

// Mathematical and bit functions of traced values. Argument-dependent lookup finds them, so a
// kernel writes `cos(x)`. A function of floats takes an integer as a float.

namespace anywarp {
namespace detail {

Node float_remainder(Node x, Node y);
Node common_logarithm(Node x);
Node hypotenuse(Node x, Node y);

}  // namespace detail

#define ANYWARP_UNARY(name, op)              \
  template <Traced A>                        \
  auto name(const A& a) {                    \
    return detail::unary<detail::Op::op>(a); \
  }
#define ANYWARP_BINARY(name, op)                 \
  template <class A, class B>                    \
    requires TracedOperands<A, B>                \
  auto name(const A& a, const B& b) {            \
    return detail::binary<detail::Op::op>(a, b); \
  }

/// NaN if either is NaN, as in NumPy; -0 is less than +0.
ANYWARP_BINARY(min, minimum)
ANYWARP_BINARY(max, maximum)
ANYWARP_UNARY(abs, abs)

ANYWARP_UNARY(floor, floor)
ANYWARP_UNARY(ceil, ceil)
ANYWARP_UNARY(trunc, trunc)
/// The nearest whole number, with ties to even.
ANYWARP_UNARY(rint, rint)
ANYWARP_UNARY(sqrt, sqrt)
ANYWARP_UNARY(exp, exp)
ANYWARP_UNARY(exp2, exp2)
ANYWARP_UNARY(log, log)
ANYWARP_UNARY(log2, log2)
ANYWARP_BINARY(pow, pow)
ANYWARP_UNARY(sin, sin)
ANYWARP_UNARY(cos, cos)
ANYWARP_UNARY(tan, tan)
ANYWARP_UNARY(asin, asin)
ANYWARP_UNARY(acos, acos)
ANYWARP_BINARY(atan2, atan2)
ANYWARP_UNARY(tanh, tanh)

ANYWARP_UNARY(popcount, popcount)
/// The width of the promoted type for zero.
ANYWARP_UNARY(countl_zero, leading_zeros)
ANYWARP_UNARY(bit_reverse, bit_reverse)
/// The upper half of the full product of two unsigned integers.
ANYWARP_BINARY(mul_high, multiply_high)

/// The hardware's approximations, for floats. They may take a subnormal for zero. On doubles they are the
/// exact functions.
namespace fast {
/// With a NaN the result is either operand, and likewise with two zeros.
ANYWARP_BINARY(min, fast_minimum)
ANYWARP_BINARY(max, fast_maximum)
ANYWARP_BINARY(divide, fast_divide)
ANYWARP_UNARY(rsqrt, fast_rsqrt)
ANYWARP_UNARY(exp2, fast_exp2)
ANYWARP_UNARY(log2, fast_log2)
ANYWARP_UNARY(sin, fast_sin)
ANYWARP_UNARY(cos, fast_cos)

template <Traced A>
auto exp(const A& a) {
  return fast::exp2(a * 1.0F * std::numbers::log2e);  // The 1 makes an integer a float.
}

template <Traced A>
auto log(const A& a) {
  return fast::log2(a) * std::numbers::ln2;
}
}  // namespace fast

#undef ANYWARP_UNARY
#undef ANYWARP_BINARY

template <Traced A>
auto countr_zero(const A& a) {
  return popcount(~a & (a - 1));
}

template <Traced A>
auto atan(const A& a) {
  return atan2(a, 1);
}

template <Traced A>
auto rsqrt(const A& a) {
  return 1 / sqrt(a);
}

/// Exact at the powers of ten.
template <Traced A>
auto log10(const A& a) {
  return decltype(log(a))(detail::common_logarithm(a.node()));
}

/// The exact remainder of a division that truncates, so it has the sign of `a`.
template <class A, class B>
  requires TracedOperands<A, B>
auto fmod(const A& a, const B& b) {
  const detail::Node x = detail::node_of(a);
  return decltype(pow(a, b))(detail::float_remainder(x, detail::node_of(b)));
}

/// `sqrt(a * a + b * b)`, where the squares cannot overflow or vanish.
template <class A, class B>
  requires TracedOperands<A, B>
auto hypot(const A& a, const B& b) {
  const detail::Node x = detail::node_of(a);
  return decltype(pow(a, b))(detail::hypotenuse(x, detail::node_of(b)));
}

/// `a * b + c`, rounded once where the hardware can.
template <class A, class B, class C>
  requires TracedOperands<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  const detail::Node x = detail::node_of(a);
  const detail::Node y = detail::node_of(b);
  return decltype(a * b + c)(detail::multiply_add(x, y, detail::node_of(c)));
}

template <Traced A, Operand Low, Operand High>
auto clamp(const A& a, const Low& low, const High& high) {
  return min(max(a, low), high);
}

template <Traced A>
Value<bool> isnan(const A& a) {
  return detail::binary<detail::Op::not_equal>(a, a);
}

template <Traced A>
Value<bool> isinf(const A& a) {
  return abs(a) == std::numeric_limits<float>::infinity();
}

template <Traced A>
Value<bool> isfinite(const A& a) {
  return abs(a) < std::numeric_limits<float>::infinity();
}

/// Whether a float's sign bit is set.
template <Traced A>
Value<bool> signbit(const A& a) {
  return bit_cast(a, detail::integer_type(size_of(Value<Dynamic>(a).dtype()), true)) < 0;
}

template <Operand A, Traced B>
auto copysign(const A& magnitude, const B& sign) {
  const auto product = magnitude * sign;  // For its type alone.
  const auto size = abs(decltype(product)(cast(magnitude, product.dtype())));
  return select(signbit(sign), -size, size);
}

}  // namespace anywarp
