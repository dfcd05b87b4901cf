#pragma once

#include "ops/bvh/tree.hpp"

// A ray against the two boxes of a node. It errs toward entering.

namespace anywarp::ops::bvh {

/// Whether a search goes into a box, and how far away that is.
template <class Side>
struct Entry {
  Val<Side, bool> enters;
  Val<Side, float> distance;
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
  const F least = 0x1p-24F * magnitude(ray.direction);  // So that nothing is infinite.
  const auto along = [&](const F& origin, const F& direction) {
    const F inverse = 1 / copysign(greater(abs(direction), least), direction);
    const F spread = thickness * abs(inverse);
    return Crossing<F>{inverse, -origin * inverse - spread, -origin * inverse + spread};
  };
  return {along(ray.origin.x, ray.direction.x), along(ray.origin.y, ray.direction.y),
          along(ray.origin.z, ray.direction.z)};
}

template <class Side>
class Slabs {
  using F = Value<float>;

 public:
  explicit Slabs(const Ray<F>& ray) {
    std::ranges::transform(crossings_of(ray), axes_.begin(), [](const Crossing<F>& crossing) {
      return Axis{greater(crossing.inverse, 0), lesser(crossing.inverse, 0), crossing.early, crossing.late};
    });
  }

  template <class AnyTree>
  std::array<Entry<Side>, 2> test(const AnyTree& tree, const Value<u32>& node, const F& near,
                                  const F& far) const {
    const auto enter = [&](const Box<F>& box) {
      const auto [x_in, x_out] = axes_[0].between(box.low.x, box.high.x);
      const auto [y_in, y_out] = axes_[1].between(box.low.y, box.high.y);
      const auto [z_in, z_out] = axes_[2].between(box.low.z, box.high.z);
      const F in = greater(greater(x_in, y_in), greater(z_in, near));
      return Entry<Side>{in <= lesser(lesser(x_out, y_out), lesser(z_out, far)), in};
    };
    const auto boxes = tree.boxes(node);
    return {enter(boxes[0]), enter(boxes[1])};
  }

 private:
  /// One of the two inverses is zero. That picks the near plane on the units that do fma, which NVIDIA's
  /// cards have twice as many of as those that compare.
  struct Axis {
    F if_rising, if_falling, early, late;

    std::pair<F, F> between(const F& low, const F& high) const {
      return {fma(low, if_rising, fma(high, if_falling, early)),
              fma(high, if_rising, fma(low, if_falling, late))};
    }
  };

  std::array<Axis, 3> axes_;
};

/// A vector holds the distances into both boxes, and minus those out of them, so one maximum serves all four.
template <>
class Slabs<Host> {
  using Floats [[gnu::vector_size(16)]] = float;
  using Halves [[gnu::vector_size(16)]] = double;

 public:
  explicit Slabs(const Ray<float>& ray) {
    std::ranges::transform(crossings_of(ray), axes_.begin(), [](const Crossing<float>& crossing) {
      const auto [inverse, early, late] = crossing;
      return Axis{Floats{inverse, inverse, -inverse, -inverse}, Floats{early, early, -late, -late},
                  inverse < 0 ? 2U : 0U};
    });
  }

  template <class AnyTree>
  std::array<Entry<Host>, 2> test(const AnyTree& tree, u32 node, float near, float far) const {
    const u32* words = &tree.nodes[std::size_t{node} * node_words];
    const auto most = [](Floats a, Floats b) { return a > b ? a : b; };
    const Floats ends = most(most(axes_[0].cross(words), Floats{near, near, -far, -far}),
                             most(axes_[1].cross(words + 4), axes_[2].cross(words + 8)));
    const auto enters = ends <= -__builtin_shufflevector(ends, ends, 2, 3, 2, 3);
    return {{{enters[0] != 0, ends[0]}, {enters[1] != 0, ends[1]}}};
  }

 private:
  struct Axis {
    Floats inverses, offsets;
    /// Where the near planes lie among a node's four words for this axis.
    std::size_t near;

    Floats cross(const u32* words) const {
      const auto two = [&](std::size_t first) {
        double both = 0;
        std::memcpy(&both, words + first, sizeof both);
        return both;
      };
      return std::bit_cast<Floats>(Halves{two(near), two(2 - near)}) * inverses + offsets;
    }
  };

  std::array<Axis, 3> axes_;
};

}  // namespace anywarp::ops::bvh
