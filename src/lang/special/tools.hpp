#pragma once

#include <array>
#include <limits>
#include <numbers>

#include "anywarp/lang/special.hpp"
#include "lang/portable_math.hpp"

// What the definitions of the functions share. None relies on a fused multiply-add or on an exact division.

namespace anywarp::detail::untyped {

using lang::Any;
using lang::portable::Format;
using lang::portable::upper_half;
using std::numbers::ln2;
using std::numbers::pi;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// An approximation with one set of coefficients for floats, and a longer one for doubles.
template <std::size_t Short, std::size_t Long>
struct Polynomial {
  Any operator()(const Any& x) const {
    if (Format(x).wide) return lang::portable::series(x, Long, [&](int k) { return for_doubles[k]; });
    return lang::portable::series(x, Short, [&](int k) { return for_floats[k]; });
  }

  std::array<float, Short> for_floats;
  std::array<double, Long> for_doubles;
};

template <std::size_t Short, std::size_t Long>
Polynomial(std::array<float, Short>, std::array<double, Long>) -> Polynomial<Short, Long>;

/// `rare()` where the condition holds, and `usual` elsewhere. Only the threads that need `rare` run it.
template <class Rare>
Any except_where(const Value<bool>& condition, const Any& usual, Rare rare) {
  Var<Dynamic> result = usual;
  when(condition, [&] { result = rare(); });
  return result;
}

/// As `min`, for fewer instructions. A NaN stays.
inline Any at_most(const Any& x, double limit) { return select(x > limit, limit, x); }

/// Beside a number above this, 1 is lost in rounding. A float's square is still finite there.
inline double dwarfs_one(const Format& format) { return std::ldexp(1.0, format.fraction_bits + 3); }

/// A number a little below the greatest whose exponential is finite and has a normal reciprocal.
inline double exp_limit(const Format& format) { return (format.bias - 3) * ln2; }

inline Value<bool> is_whole(const Any& x) { return rint(x) == x; }

/// Whether a whole number is odd.
inline Value<bool> is_odd(const Any& x) { return !is_whole(x * 0.5); }

inline TracedComplex either(const Value<bool>& condition, const TracedComplex& yes, const TracedComplex& no) {
  return {select(condition, yes.real, no.real), select(condition, yes.imag, no.imag)};
}

}  // namespace anywarp::detail::untyped
