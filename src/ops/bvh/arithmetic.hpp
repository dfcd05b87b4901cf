#pragma once

#include <bit>
#include <cmath>

#include "anywarp/geometry.hpp"
#include "anywarp/lang/math.hpp"
#include "base/integer.hpp"

// Arithmetic on points and boxes. What takes a number type `F` is traced for a `F32`, and is compiled for a
// `float` by cpu_rays.cpp.

namespace anywarp::ops::bvh {

using F32 = Value<float>;
using U32 = Value<u32>;

inline constexpr float largest = std::numeric_limits<float>::max();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// These may give either operand if one is NaN.
inline float lesser(float a, float b) { return a < b ? a : b; }
inline float greater(float a, float b) { return a > b ? a : b; }
inline F32 lesser(const F32& a, const F32& b) { return fast::min(a, b); }
inline F32 greater(const F32& a, const F32& b) { return fast::max(a, b); }

using std::abs;
using std::copysign;
using std::isfinite;

/// The largest absolute value among the coordinates.
template <class F>
F magnitude(const Vec3<F>& v) {
  return greater(greater(abs(v.x), abs(v.y)), abs(v.z));
}

template <class F>
auto is_finite(const Vec3<F>& v) {
  return isfinite(v.x) && isfinite(v.y) && isfinite(v.z);
}

inline Vec3<F32> lesser(const Vec3<F32>& a, const Vec3<F32>& b) {
  return {lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)};
}

inline Vec3<F32> greater(const Vec3<F32>& a, const Vec3<F32>& b) {
  return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)};
}

inline Value<bool> is_at_most(const Vec3<F32>& a, const Vec3<F32>& b) {
  return a.x <= b.x && a.y <= b.y && a.z <= b.z;
}

template <class F = F32>
Box<F> empty_box() {
  return {{largest, largest, largest}, {-largest, -largest, -largest}};
}

inline Box<F32> unite(const Box<F32>& a, const Box<F32>& b) {
  return {lesser(a.low, b.low), greater(a.high, b.high)};
}

inline F32 half_area(const Box<F32>& box) {
  const Vec3<F32> size = box.high - box.low;
  return (size.x + size.y) * size.z + size.x * size.y;
}

}  // namespace anywarp::ops::bvh
