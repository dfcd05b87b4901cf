#pragma once

#include <bit>
#include <cmath>
#include <limits>
#include <type_traits>

#include "base/integer.hpp"

// What arithmetic means where C++ leaves it open or differs. Constant folding and the evaluator use these,
// and every back end agrees with them.

namespace anywarp::ir::scalar {

template <class T>
using Bits = std::conditional_t<sizeof(T) == 8, u64, u32>;

/// A type in which `T` adds and multiplies without undefined overflow.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, Bits<T>, T>;

template <class T>
T add(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) + static_cast<Wrapping<T>>(b));
}

template <class T>
T subtract(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) - static_cast<Wrapping<T>>(b));
}

template <class T>
T multiply(T a, T b) {
  return static_cast<T>(static_cast<Wrapping<T>>(a) * static_cast<Wrapping<T>>(b));
}

template <class T>
T negate(T a) {
  return static_cast<T>(-static_cast<Wrapping<T>>(a));
}

template <class T>
T divide(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    if (b == 0) return 0;
    if (std::is_signed_v<T> && b == T(-1)) return negate(a);
  }
  return a / b;
}

template <class T>
T remainder(T a, T b) {
  return b == 0 || (std::is_signed_v<T> && b == T(-1)) ? 0 : a % b;
}

template <class T>
T minimum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    const T tie = std::bit_cast<T>(std::bit_cast<Bits<T>>(a) | std::bit_cast<Bits<T>>(b));
    const T unequal = a < b || std::isnan(a) ? a : b;
    return a == b ? tie : unequal;
  } else {
    return a < b ? a : b;
  }
}

template <class T>
T maximum(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) {
    return -minimum(-a, -b);
  } else {
    return a < b ? b : a;
  }
}

template <class Integer, class Float>
Integer saturate(Float a) {
  using Limits = std::numeric_limits<Integer>;
  if (a >= static_cast<Float>(Limits::max())) return Limits::max();
  if (a <= static_cast<Float>(Limits::min())) return Limits::min();
  return std::isnan(a) ? 0 : static_cast<Integer>(a);
}

template <class T>
T multiply_high(T a, T b) {
  using Wide = std::conditional_t<sizeof(T) == 8, __uint128_t, u64>;
  return static_cast<T>(Wide(a) * Wide(b) >> (8 * sizeof(T)));
}

template <class T>
T bit_reverse(T a) {
  T mask = ~T{0};
  for (unsigned shift = 4 * sizeof(T); shift > 0; shift /= 2) {
    mask ^= mask << shift;
    a = (a >> shift & mask) | (a << shift & ~mask);
  }
  return a;
}

}  // namespace anywarp::ir::scalar
