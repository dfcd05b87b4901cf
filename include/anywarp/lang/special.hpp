#pragma once

#include <utility>

#include "anywarp/complex.hpp"
#include "anywarp/lang/math.hpp"

// The rest of NumPy's functions of traced values, the special functions of SciPy, and functions of complex
// numbers. The library defines each in the language's own terms, so they are the same on every device. As in
// math.hpp, argument-dependent lookup finds them, and a function of floats takes an integer as a float.

namespace anywarp {
namespace detail {

/// Both parts are floats, or both are doubles.
using TracedComplex = Complex<Value<Dynamic>>;

/// The operands in the type to which `Operation` converts them.
template <Op Operation, class A, class B>
std::pair<Value<Dynamic>, Value<Dynamic>> converted_for(const A& a, const B& b) {
  const Node x = node_of(a);
  const Node y = node_of(b);
  const DType type = operand_type(Operation, x, y);
  return {Value<Dynamic>(convert(x, type)), Value<Dynamic>(convert(y, type))};
}

template <Operand A>
Value<Dynamic> as_float(const A& a) {
  const Node x = node_of(a);
  return Value<Dynamic>(convert(x, operand_type(Op::exp, x, x)));
}

template <Traced A>
TracedComplex as_float(const Complex<A>& z) {
  return {as_float(z.real), as_float(z.imag)};
}

/// The type of a function of floats, for these operands.
template <class A, class B = A>
using FloatFor = Value<result_of<Op::pow, A, B>>;

/// These take floats or doubles, of one type in each call, unless they say otherwise.
namespace untyped {

/// The exponent is an integer of any type.
Value<Dynamic> ldexp(const Value<Dynamic>& x, const Value<Dynamic>& exponent);
std::pair<Value<Dynamic>, Value<std::int32_t>> frexp(const Value<Dynamic>& x);
TracedComplex divide(const TracedComplex& a, const TracedComplex& b);
TracedComplex pow(const TracedComplex& base, const TracedComplex& exponent);

}  // namespace untyped
}  // namespace detail

#define ANYWARP_UNARY(name)                                                 \
  namespace detail::untyped {                                               \
  Value<Dynamic> name(const Value<Dynamic>& x);                             \
  }                                                                         \
  template <Traced A>                                                       \
  auto name(const A& a) {                                                   \
    return detail::FloatFor<A>(detail::untyped::name(detail::as_float(a))); \
  }
// The operands and the result have the type that the IR's operation `like` would give them.
#define ANYWARP_BINARY(name, like)                                                        \
  namespace detail::untyped {                                                             \
  Value<Dynamic> name(const Value<Dynamic>& x, const Value<Dynamic>& y);                  \
  }                                                                                       \
  template <class A, class B>                                                             \
    requires TracedOperands<A, B>                                                         \
  auto name(const A& a, const B& b) {                                                     \
    const auto [x, y] = detail::converted_for<detail::Op::like>(a, b);                    \
    return Value<detail::result_of<detail::Op::like, A, B>>(detail::untyped::name(x, y)); \
  }
#define ANYWARP_COMPLEX(name)                                                        \
  namespace detail::untyped {                                                        \
  TracedComplex name(const TracedComplex& z);                                        \
  }                                                                                  \
  template <Traced A>                                                                \
  Complex<detail::FloatFor<A>> name(const Complex<A>& z) {                           \
    const detail::TracedComplex result = detail::untyped::name(detail::as_float(z)); \
    return {result.real, result.imag};                                               \
  }

// Functions of integers and of floats, which keep an integer an integer.

/// The quotient rounded down, as Python's `//`.
ANYWARP_BINARY(floor_divide, add)
/// Its remainder, as Python's `%`, which has the sign of `b`.
ANYWARP_BINARY(floor_remainder, add)
/// Powers of integers wrap, and a negative exponent is a fault at the stream's next wait.
ANYWARP_BINARY(power, add)
/// As `min` and `max`, but a NaN gives way to the other operand.
ANYWARP_BINARY(fmin, add)
ANYWARP_BINARY(fmax, add)
/// These two take integers, and ignore their signs.
ANYWARP_BINARY(gcd, add)
ANYWARP_BINARY(lcm, add)

/// -1, 0 or 1, or NaN for NaN.
template <Traced A>
auto sign(const A& a) {
  const auto x = abs(a);  // For its type, and for a NaN.
  return select(a > 0, 1, select(a < 0, -1, x));
}

// Elementary functions.

ANYWARP_UNARY(cbrt)
ANYWARP_UNARY(expm1)
ANYWARP_UNARY(log1p)
ANYWARP_UNARY(sinh)
ANYWARP_UNARY(cosh)
ANYWARP_UNARY(asinh)
ANYWARP_UNARY(acosh)
ANYWARP_UNARY(atanh)
ANYWARP_UNARY(deg2rad)
ANYWARP_UNARY(rad2deg)
/// `log(exp(a) + exp(b))`, and the same to base 2.
ANYWARP_BINARY(logaddexp, pow)
ANYWARP_BINARY(logaddexp2, pow)
/// 0 for a negative `a`, 1 for a positive one, and `b` for zero.
ANYWARP_BINARY(heaviside, pow)

// The parts of a float.

/// The neighbour of `a` in the direction of `b`.
ANYWARP_BINARY(nextafter, pow)
/// The step from `a` to its neighbour away from zero.
ANYWARP_UNARY(spacing)

/// `a * 2^exponent`, rounded once.
template <class A, class B>
  requires TracedOperands<A, B>
auto ldexp(const A& a, const B& exponent) {
  const Value<Dynamic> x = detail::as_float(a);
  return detail::FloatFor<A>(detail::untyped::ldexp(x, exponent));
}

/// A mantissa, from 1/2 up to 1 in size, and an exponent of two. A zero, an infinity or NaN has exponent 0.
template <Traced A>
std::pair<detail::FloatFor<A>, Value<std::int32_t>> frexp(const A& a) {
  return detail::untyped::frexp(detail::as_float(a));
}

/// The fraction and the whole part, both with the sign of `a`.
template <Traced A>
std::pair<detail::FloatFor<A>, detail::FloatFor<A>> modf(const A& a) {
  const Value<Dynamic> x = detail::as_float(a);
  const Value<Dynamic> whole = trunc(x);
  const Value<Dynamic> fraction = x - whole;
  return {copysign(select(isinf(x), 0, fraction), x), whole};
}

// Special functions, as in scipy.special.

ANYWARP_UNARY(erf)
ANYWARP_UNARY(erfc)
/// `exp(a * a) * erfc(a)`
ANYWARP_UNARY(erfcx)
ANYWARP_UNARY(erfinv)
ANYWARP_UNARY(erfcinv)
/// The standard normal distribution function, its logarithm and its inverse.
ANYWARP_UNARY(ndtr)
ANYWARP_UNARY(log_ndtr)
ANYWARP_UNARY(ndtri)
/// C's `tgamma`, its `lgamma`, `1 / gamma(a)`, and the derivative of `gammaln`.
ANYWARP_UNARY(gamma)
ANYWARP_UNARY(gammaln)
ANYWARP_UNARY(rgamma)
ANYWARP_UNARY(digamma)
/// `gamma(a) * gamma(b) / gamma(a + b)`, and the logarithm of its absolute value.
ANYWARP_BINARY(beta, pow)
ANYWARP_BINARY(betaln, pow)
/// The sigmoid `1 / (1 + exp(-a))`, its logarithm and its inverse.
ANYWARP_UNARY(expit)
ANYWARP_UNARY(log_expit)
ANYWARP_UNARY(logit)
/// `-a * log(a)`, `a * log(a / b)`, `a * log(b)` and `a * log1p(b)`, which are all 0 where `a` is.
ANYWARP_UNARY(entr)
ANYWARP_BINARY(rel_entr, pow)
ANYWARP_BINARY(xlogy, pow)
ANYWARP_BINARY(xlog1py, pow)

// Functions of complex numbers. Their branch cuts are C's, and the sign of a zero chooses a side.

ANYWARP_COMPLEX(sign)
ANYWARP_COMPLEX(reciprocal)
ANYWARP_COMPLEX(sqrt)
ANYWARP_COMPLEX(exp)
ANYWARP_COMPLEX(exp2)
ANYWARP_COMPLEX(expm1)
ANYWARP_COMPLEX(log)
ANYWARP_COMPLEX(log2)
ANYWARP_COMPLEX(log10)
ANYWARP_COMPLEX(log1p)
ANYWARP_COMPLEX(sin)
ANYWARP_COMPLEX(cos)
ANYWARP_COMPLEX(tan)
ANYWARP_COMPLEX(asin)
ANYWARP_COMPLEX(acos)
ANYWARP_COMPLEX(atan)
ANYWARP_COMPLEX(sinh)
ANYWARP_COMPLEX(cosh)
ANYWARP_COMPLEX(tanh)
ANYWARP_COMPLEX(asinh)
ANYWARP_COMPLEX(acosh)
ANYWARP_COMPLEX(atanh)

template <Traced A>
auto abs(const Complex<A>& z) {
  return hypot(z.real, z.imag);
}

template <Traced A>
Complex<detail::FloatFor<A>> operator/(const Complex<A>& a, const Complex<A>& b) {
  const detail::TracedComplex dividend = detail::as_float(a);
  const detail::TracedComplex result = detail::untyped::divide(dividend, detail::as_float(b));
  return {result.real, result.imag};
}

template <Traced A>
Complex<detail::FloatFor<A>> pow(const Complex<A>& base, const Complex<A>& exponent) {
  const detail::TracedComplex first = detail::as_float(base);
  const detail::TracedComplex result = detail::untyped::pow(first, detail::as_float(exponent));
  return {result.real, result.imag};
}

#undef ANYWARP_UNARY
#undef ANYWARP_BINARY
#undef ANYWARP_COMPLEX

}  // namespace anywarp
