#pragma once

#include "ops/bvh/tree.hpp"

// A ray against one box or triangle. Kernels trace these tests, and cpu_rays.cpp compiles them for floats.

namespace anywarp::ops::bvh {

// The tests need these functions for plain numbers. Argument-dependent lookup finds the traced ones.

template <class Body>
void when(std::same_as<bool> auto condition, Body body) {
  if (condition) body();
}

template <class T>
T select(std::same_as<bool> auto condition, const T& if_true, const T& if_false) {
  return condition ? if_true : if_false;
}

/// It rounds twice, since not every processor has the instruction.
inline float fma(float a, float b, float c) { return a * b + c; }

using std::bit_cast;

/// Whether a ray can hit anything.
template <class F>
auto is_sound(const Ray<F>& ray) {
  return is_finite(ray.origin) && is_finite(ray.direction) && magnitude(ray.direction) > 0;
}

/// A ray against primitives. `test` calls `found(distance, u, v)` if the ray's line meets the primitive.
template <Kind Primitives, class F>
class Intersector;

/// Woop, Benthin and Wald's watertight test. It shears space so that the ray runs up the z axis. Two
/// triangles then get the same number for an edge that they share, but for its sign.
template <class F>
class Intersector<Kind::triangles, F> {
  using U = std::conditional_t<Traced<F>, U32, u32>;
  using Variable = std::conditional_t<Traced<F>, Var<float>, float>;

 public:
  Intersector(const Ray<F>& ray, const F& /*near*/) {
    const F longest = magnitude(ray.direction);
    const U z =
        select(abs(ray.direction.x) == longest, U(0U), select(abs(ray.direction.y) == longest, 1U, 2U));
    axes_ = {select(z == 2, U(0U), z + 1), select(z == 0, U(2U), z - 1), z};
    const auto turned = [&](const Vec3<F>& v) {
      return select(z == 0, Vec3{v.y, v.z, v.x}, select(z == 1, Vec3{v.z, v.x, v.y}, v));
    };
    origin_ = turned(ray.origin);
    const Vec3<F> direction = turned(ray.direction);
    shear_ = {-direction.x / direction.z, -direction.y / direction.z, 1 / direction.z};
  }

  void test(const auto& coordinates, const U& primitive, auto found) const {
    const auto corner = [&](u32 which) {
      const auto load = [&](const U& axis) {
        return coordinates[start_of<Kind::triangles>(primitive) + axis + 3 * which];
      };
      const Vec3<F> p = Vec3{load(axes_.x), load(axes_.y), load(axes_.z)} - origin_;
      return Vec3<F>{fma(shear_.x, p.z, p.x), fma(shear_.y, p.z, p.y), p.z};
    };
    const Vec3<F> a = corner(0);
    const Vec3<F> b = corner(1);
    const Vec3<F> c = corner(2);
    const auto edge = [](const Vec3<F>& from, const Vec3<F>& to) { return from.x * to.y - from.y * to.x; };
    const Vec3<F> rounded{edge(b, c), edge(c, a), edge(a, b)};
    when(have_one_sign(rounded), [&] {
      // Seen edge on, a triangle's weights are all rounding, and would put the hit anywhere.
      Vec3<Variable> exact{rounded.x, rounded.y, rounded.z};
      const F size = greater(magnitude(Vec3{a.x, b.x, c.x}), magnitude(Vec3{a.y, b.y, c.y}));
      when(magnitude(rounded) < 0x1p-8F * size * size, [&] {
        const auto lost = [](const Vec3<F>& from, const Vec3<F>& to) {
          return lost_in_product(from.x, to.y) - lost_in_product(from.y, to.x);
        };
        exact += Vec3{lost(b, c), lost(c, a), lost(a, b)};
      });
      const Vec3<F> weights{exact.x, exact.y, exact.z};
      const Vec3<F> shares = weights * (1 / (weights.x + weights.y + weights.z));
      when(have_one_sign(weights),
           [&] { found(dot(shares, Vec3{a.z, b.z, c.z}) * shear_.z, shares.y, shares.z); });
    });
  }

 private:
  static auto have_one_sign(const Vec3<F>& v) {
    return (lesser(lesser(v.x, v.y), v.z) >= 0) != (greater(greater(v.x, v.y), v.z) <= 0);
  }

  /// What `a * b` rounds away, by Dekker's method, since not every device has doubles or a true fma.
  static F lost_in_product(const F& a, const F& b) {
    const F a_high = bit_cast<float>(bit_cast<u32>(a) & 0xFFFFF000U);
    const F b_high = bit_cast<float>(bit_cast<u32>(b) & 0xFFFFF000U);
    return a_high * b_high - a * b + a_high * (b - b_high) + (a - a_high) * b_high +
           (a - a_high) * (b - b_high);
  }

  Vec3<U> axes_;
  Vec3<F> origin_;
  Vec3<F> shear_;
};

template <class F>
class Intersector<Kind::boxes, F> {
 public:
  Intersector(const Ray<F>& ray, const F& near) : ray_(ray), near_(near) {}

  void test(const auto& coordinates, const auto& primitive, auto found) const {
    const Box<F> box{corner_of<Kind::boxes>(coordinates, primitive, 0),
                     corner_of<Kind::boxes>(coordinates, primitive, 1)};
    F in = near_;
    F out = infinity;
    for (const auto axis : {&Vec3<F>::x, &Vec3<F>::y, &Vec3<F>::z}) {
      const F to_low = box.low.*axis - ray_.origin.*axis;
      const F to_high = box.high.*axis - ray_.origin.*axis;
      const F speed = ray_.direction.*axis;
      const F if_parallel = select(to_low <= 0 && to_high >= 0, infinity, -infinity);
      in = greater(in, select(speed == 0, -if_parallel, lesser(to_low / speed, to_high / speed)));
      out = lesser(out, select(speed == 0, if_parallel, greater(to_low / speed, to_high / speed)));
    }
    when(in <= out, [&] { found(in, F(0.0F), F(0.0F)); });
  }

 private:
  Ray<F> ray_;
  F near_;
};

}  // namespace anywarp::ops::bvh
