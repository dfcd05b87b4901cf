#pragma once

#include "ops/bvh/tree.hpp"

// A ray against the two boxes of a node. It errs toward entering.

namespace anywarp::ops::bvh {

/// Whether a search goes into a box, and how far away that is.
struct Entry {
  Value<bool> enters;
  F32 distance;
};

/// Along one axis, the ray reaches the plane at `p` no sooner than `p * inverse + early`, and no later than
/// `p * inverse + late`.
template <class F>
struct Crossing {
  F inverse, early, late;
};

template <class F>
std::array<Crossing<F>, 3> crossings_of(const Ray<F>& ray) {
  const F thickness = slack * magnitude(ray.origin);
  const F least = 0x1p-24F * magnitude(ray.direction);  // It keeps the inverses finite.
  const auto along = [&](const F& origin, const F& direction) {
    const F inverse = 1 / copysign(greater(abs(direction), least), direction);
    const F spread = thickness * abs(inverse);
    return Crossing<F>{inverse, -origin * inverse - spread, -origin * inverse + spread};
  };
  return {along(ray.origin.x, ray.direction.x), along(ray.origin.y, ray.direction.y),
          along(ray.origin.z, ray.direction.z)};
}

/// The test in kernels. That of cpu_rays.cpp takes eight rays at a time.
class Slabs {
 public:
  explicit Slabs(const Ray<F32>& ray) {
    std::ranges::transform(crossings_of(ray), axes_.begin(), [](const Crossing<F32>& crossing) {
      return Axis{greater(crossing.inverse, 0), lesser(crossing.inverse, 0), crossing.early, crossing.late};
    });
  }

  template <class AnyTree>
  std::array<Entry, 2> test(const AnyTree& tree, const U32& node, const F32& near, const F32& far) const {
    const auto enter = [&](const Box<F32>& box) {
      const auto [x_in, x_out] = axes_[0].between(box.low.x, box.high.x);
      const auto [y_in, y_out] = axes_[1].between(box.low.y, box.high.y);
      const auto [z_in, z_out] = axes_[2].between(box.low.z, box.high.z);
      const F32 in = greater(greater(x_in, y_in), greater(z_in, near));
      return Entry{in <= lesser(lesser(x_out, y_out), lesser(z_out, far)), in};
    };
    const auto boxes = tree.boxes(node);
    return {enter(boxes[0]), enter(boxes[1])};
  }

 private:
  /// One of the two inverses is zero. That picks the near plane on the units that do fma, which NVIDIA's
  /// cards have twice as many of as those that compare.
  struct Axis {
    F32 if_rising, if_falling, early, late;

    std::pair<F32, F32> between(const F32& low, const F32& high) const {
      return {fma(low, if_rising, fma(high, if_falling, early)),
              fma(high, if_rising, fma(low, if_falling, late))};
    }
  };

  std::array<Axis, 3> axes_;
};

}  // namespace anywarp::ops::bvh
