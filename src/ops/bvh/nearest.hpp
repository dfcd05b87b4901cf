#pragma once

#include "ops/bvh/arithmetic.hpp"

// The point of one box or triangle that is nearest to a given point.

namespace anywarp::ops::bvh {

inline F32 squared_distance(const Vec3<F32>& a, const Vec3<F32>& b) { return dot(a - b, a - b); }

inline Vec3<F32> nearest_in(const Box<F32>& box, const Vec3<F32>& point) {
  return lesser(greater(point, box.low), box.high);
}

/// It takes the best of the nearest points on the edges and in the plane. Rounding may put a sliver's point
/// in the plane far off, and then an edge wins.
inline Vec3<F32> nearest_in(const std::array<Vec3<F32>, 3>& triangle, const Vec3<F32>& point) {
  const auto nearer = [&](const Vec3<F32>& first, const Vec3<F32>& second) {
    return select(squared_distance(second, point) < squared_distance(first, point), second, first);
  };
  const auto on_edge = [&](const Vec3<F32>& from, const Vec3<F32>& to) {
    const Vec3<F32> along = to - from;
    return from + along * lesser(greater(dot(point - from, along) / dot(along, along), 0.0F), 1.0F);
  };
  const auto& [a, b, c] = triangle;
  const Vec3<F32> on_rim = nearer(nearer(on_edge(a, b), on_edge(b, c)), on_edge(c, a));

  const Vec3<F32> normal = cross(b - a, c - a);
  const Vec3<F32> up = normal * (1 / magnitude(normal));
  const F32 u = dot(cross(point - a, c - a), up) / dot(normal, up);
  const F32 v = dot(cross(b - a, point - a), up) / dot(normal, up);
  return select(u >= 0 && v >= 0 && u + v <= 1, nearer(on_rim, a + (b - a) * u + (c - a) * v), on_rim);
}

}  // namespace anywarp::ops::bvh
