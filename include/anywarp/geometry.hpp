#pragma once

#include <array>
#include <cstdint>

#include "anywarp/lang/element.hpp"

// Small structs for three dimensions. They are elements, so one expression serves the host, where `T` is a
// number, and a kernel or an operator, where it is a `Value`.

namespace anywarp {

template <class T>
struct Vec3 {
  T x, y, z;
};

template <class T>
Vec3(T, T, T) -> Vec3<T>;

template <class A, class B>
auto operator+(const Vec3<A>& a, const Vec3<B>& b) {
  return Vec3{a.x + b.x, a.y + b.y, a.z + b.z};
}

template <class A, class B>
auto operator-(const Vec3<A>& a, const Vec3<B>& b) {
  return Vec3{a.x - b.x, a.y - b.y, a.z - b.z};
}

template <class T, Operand Scale>
auto operator*(const Vec3<T>& v, const Scale& scale) {
  return Vec3{v.x * scale, v.y * scale, v.z * scale};
}

template <class T, Operand Scale>
auto operator*(const Scale& scale, const Vec3<T>& v) {
  return v * scale;
}

/// In a kernel's loop, these change a `Vec3<Var<float>>`.
template <class A, class B>
Vec3<A>& operator+=(Vec3<A>& a, const Vec3<B>& b) {
  std::tie(a.x, a.y, a.z) = std::tuple(a.x + b.x, a.y + b.y, a.z + b.z);
  return a;
}

template <class A, class B>
Vec3<A>& operator-=(Vec3<A>& a, const Vec3<B>& b) {
  std::tie(a.x, a.y, a.z) = std::tuple(a.x - b.x, a.y - b.y, a.z - b.z);
  return a;
}

template <class A, class B>
auto dot(const Vec3<A>& a, const Vec3<B>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <class A, class B>
auto cross(const Vec3<A>& a, const Vec3<B>& b) {
  return Vec3{a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/// It includes its faces.
template <class T>
struct Box {
  Vec3<T> low, high;
};

/// The points `origin + distance * direction`, so distances are in units of the direction's length.
template <class T>
struct Ray {
  Vec3<T> origin, direction;
};

/// The numbers of its three vertices.
using Triangle = std::array<std::uint32_t, 3>;

namespace detail {
template <class T>
using index_like = std::conditional_t<Traced<T>, Value<std::int32_t>, std::int32_t>;
}

/// For a miss, the distance is infinite and the primitive is -1.
template <class T>
struct Hit {
  T distance;
  detail::index_like<T> primitive;
  /// The weights of the triangle's second and third vertex. Zero for a box.
  T u, v;
};

/// If there is none in range, the distance is infinite and the primitive is -1.
template <class T>
struct Nearest {
  T distance;
  detail::index_like<T> primitive;
  Vec3<T> point;
};

}  // namespace anywarp
