#pragma once

#include "anywarp/bvh.hpp"
#include "ops/common/dual.hpp"

// How a tree lies in memory. It is binary, with one primitive in each leaf, and node 0 is the root. A node
// holds the boxes of its two children, so a step of a search reads 64 bytes in one place:
//
//   words 0 to 11    for x, y and z in turn: the two children's low ends, and then their high ends
//   words 12 and 13  each child, as a node's number or as `leaf_bit` and a primitive's

namespace anywarp::ops::bvh {

using namespace dual;

inline constexpr u32 node_words = 16;
inline constexpr u32 children_word = 12;
inline constexpr u32 leaf_bit = 1U << 31;
/// In a tree of fewer than two primitives.
inline constexpr u32 no_child = ~0U;
inline constexpr u32 most_primitives = 1 << 27;
/// No builder puts more nodes above a leaf.
inline constexpr u32 most_depth = 127;

inline constexpr float largest = std::numeric_limits<float>::max();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

/// Rounding in the tests of a ray moves a point by less than this share of its own coordinates and the
/// origin's. Each leaf's box is wider by the one, and each ray thicker by the other, so no hit is culled.
inline constexpr float slack = 0x1p-19F;

/// By the coordinates of one.
enum class Kind : u8 { boxes = 6, triangles = 9 };

template <class F>
Box<F> empty_box() {
  return {{largest, largest, largest}, {-largest, -largest, -largest}};
}

template <class F>
Vec3<F> lesser(const Vec3<F>& a, const Vec3<F>& b) {
  return {dual::lesser(a.x, b.x), dual::lesser(a.y, b.y), dual::lesser(a.z, b.z)};
}

template <class F>
Vec3<F> greater(const Vec3<F>& a, const Vec3<F>& b) {
  return {dual::greater(a.x, b.x), dual::greater(a.y, b.y), dual::greater(a.z, b.z)};
}

using dual::greater;
using dual::lesser;

template <class F>
F magnitude(const Vec3<F>& v) {
  return greater(greater(abs(v.x), abs(v.y)), abs(v.z));
}

template <class F>
auto is_finite(const Vec3<F>& v) {
  return isfinite(v.x) && isfinite(v.y) && isfinite(v.z);
}

template <class F>
auto is_at_most(const Vec3<F>& a, const Vec3<F>& b) {
  return a.x <= b.x && a.y <= b.y && a.z <= b.z;
}

template <class F>
Box<F> unite(const Box<F>& a, const Box<F>& b) {
  return {lesser(a.low, b.low), greater(a.high, b.high)};
}

template <class F>
F half_area(const Box<F>& box) {
  const Vec3<F> size = box.high - box.low;
  return (size.x + size.y) * size.z + size.x * size.y;
}

/// `Word` is const for a search. A primitive that no query may find has NaNs for coordinates.
template <class Side, Kind Primitives, class Word = const u32>
struct Tree {
  using F = Val<Side, float>;
  using U = Val<Side, u32>;
  using Boxes = std::array<Box<F>, 2>;
  using Children = std::array<U, 2>;

  Memory<Side, Word> nodes;
  Memory<Side, const float> coordinates;

  U start_of(const U& primitive) const { return primitive * static_cast<u32>(Primitives); }

  Vec3<F> corner(const U& primitive, u32 which) const {
    const U first = start_of(primitive) + 3 * which;
    return {coordinates[first], coordinates[first + 1], coordinates[first + 2]};
  }

  Box<F> exact_box(const U& primitive) const {
    const Vec3<F> a = corner(primitive, 0);
    const Vec3<F> b = corner(primitive, 1);
    if constexpr (Primitives == Kind::boxes) return {a, b};
    const Vec3<F> c = corner(primitive, 2);
    return {lesser(lesser(a, b), c), greater(greater(a, b), c)};
  }

  Box<F> leaf_box(const U& primitive) const {
    const Box<F> exact = exact_box(primitive);
    const Box<F> empty = empty_box<F>();
    const F margin = slack * greater(magnitude(exact.low), magnitude(exact.high));
    const Vec3<F> margins{margin, margin, margin};
    return select(isfinite(exact.low.x),
                  Box<F>{greater(exact.low - margins, empty.high), lesser(exact.high + margins, empty.low)},
                  empty);
  }

  Children children(const U& node) const {
    return nodes.template load_vector<2>(node * node_words + children_word);
  }

  Boxes boxes(const U& node) const {
    const auto [x, y, z] = std::array{ends(node, 0), ends(node, 1), ends(node, 2)};
    return {Box<F>{{x[0], y[0], z[0]}, {x[2], y[2], z[2]}}, Box<F>{{x[1], y[1], z[1]}, {x[3], y[3], z[3]}}};
  }

  Box<F> node_box(const U& node) const {
    const Boxes both = boxes(node);
    return unite(both[0], both[1]);
  }

  /// From the leaf's primitive, or from the node's own children.
  Box<F> child_box(const U& child) const {
    MutStruct<Side, Box<float>> box(empty_box<F>());
    when(child < leaf_bit, [&] { box.set(node_box(child)); }).otherwise([&] {
      box.set(leaf_box(child - leaf_bit));
    });
    return box.get();
  }

  void store(const U& node, const Children& both) const {
    nodes.store_vector(node * node_words + children_word, both);
  }

  void store(const U& node, const Boxes& both) const {
    u32 word = 0;
    for (const auto axis : {&Vec3<F>::x, &Vec3<F>::y, &Vec3<F>::z}) {
      const Children lows{bit_cast<u32>(both[0].low.*axis), bit_cast<u32>(both[1].low.*axis)};
      const Children highs{bit_cast<u32>(both[0].high.*axis), bit_cast<u32>(both[1].high.*axis)};
      nodes.store_vector(node * node_words + std::exchange(word, word + 4),
                         std::array{lows[0], lows[1], highs[0], highs[1]});
    }
  }

 private:
  std::array<F, 4> ends(const U& node, u32 axis) const {
    const auto words = nodes.template load_vector<4>(node * node_words + 4 * axis);
    return {bit_cast<float>(words[0]), bit_cast<float>(words[1]), bit_cast<float>(words[2]),
            bit_cast<float>(words[3])};
  }
};

/// Calls `work<Kind>()` for what the tree holds.
template <class Work>
auto visit_kind(const detail::RawBvh& tree, Work work) {
  return tree.of_triangles ? work.template operator()<Kind::triangles>()
                           : work.template operator()<Kind::boxes>();
}

}  // namespace anywarp::ops::bvh
