#pragma once

#include "anywarp/bvh.hpp"
#include "ops/bvh/arithmetic.hpp"
#include "ops/common/items.hpp"
#include "ops/common/struct_var.hpp"

// How a tree lies in memory. It is binary, with one primitive in each leaf, and node 0 is the root. A node
// holds the boxes of its two children, so a step of a search reads 64 bytes in one place:
//
//   words 0 to 11    for x, y and z in turn: the two children's low ends, and then their high ends
//   words 12 and 13  each child, as a node's number or as `leaf_bit` and a primitive's

namespace anywarp::ops::bvh {

inline constexpr u32 node_words = 16;
inline constexpr u32 children_word = 12;
inline constexpr u32 leaf_bit = 1U << 31;
/// It stands for the missing children in a tree of fewer than two primitives.
inline constexpr u32 no_child = ~0U;
inline constexpr u32 most_primitives = 1 << 27;
/// No builder puts more nodes above a leaf.
inline constexpr u32 most_depth = 127;

/// Rounding in the tests of a ray moves a point by less than this share of its own coordinates and the
/// origin's. Each leaf's box is wider by the one, and each ray thicker by the other, so no hit is culled.
inline constexpr float slack = 0x1p-19F;

/// What a tree holds. The value is the number of coordinates of one primitive.
enum class Kind : u8 { boxes = 6, triangles = 9 };

/// Where a primitive starts among a tree's coordinates.
template <Kind Primitives>
auto start_of(const auto& primitive) {
  return primitive * static_cast<u32>(Primitives);
}

/// A vertex of a triangle, or the low or the high end of a box.
template <Kind Primitives>
auto corner_of(const auto& coordinates, const auto& primitive, u32 which) {
  const auto first = start_of<Primitives>(primitive) + 3 * which;
  return Vec3{coordinates[first], coordinates[first + 1], coordinates[first + 2]};
}

/// A tree as a kernel sees it. `Word` is const for a search. A primitive that no query may find has NaNs for
/// coordinates.
template <Kind Primitives, class Word = const u32>
struct Tree {
  using Boxes = std::array<Box<F32>, 2>;
  using Children = std::array<U32, 2>;

  Span<Word> nodes;
  In<float> coordinates;

  Vec3<F32> corner(const U32& primitive, u32 which) const {
    return corner_of<Primitives>(coordinates, primitive, which);
  }

  Box<F32> exact_box(const U32& primitive) const {
    const Vec3<F32> a = corner(primitive, 0);
    const Vec3<F32> b = corner(primitive, 1);
    if constexpr (Primitives == Kind::boxes) return {a, b};
    const Vec3<F32> c = corner(primitive, 2);
    return {lesser(lesser(a, b), c), greater(greater(a, b), c)};
  }

  /// The exact box, widened by the slack.
  Box<F32> leaf_box(const U32& primitive) const {
    const Box<F32> exact = exact_box(primitive);
    const Box<F32> empty = empty_box();
    const F32 margin = slack * greater(magnitude(exact.low), magnitude(exact.high));
    const Vec3<F32> margins{margin, margin, margin};
    return select(isfinite(exact.low.x),
                  Box<F32>{greater(exact.low - margins, empty.high), lesser(exact.high + margins, empty.low)},
                  empty);
  }

  Children children(const U32& node) const {
    return nodes.template load_vector<2>(node * node_words + children_word);
  }

  Boxes boxes(const U32& node) const {
    const auto [x, y, z] = std::array{ends(node, 0), ends(node, 1), ends(node, 2)};
    return {Box<F32>{{x[0], y[0], z[0]}, {x[2], y[2], z[2]}},
            Box<F32>{{x[1], y[1], z[1]}, {x[3], y[3], z[3]}}};
  }

  Box<F32> node_box(const U32& node) const {
    const Boxes both = boxes(node);
    return unite(both[0], both[1]);
  }

  /// Works a child's box out from its primitive if it is a leaf, and otherwise from its own children.
  Box<F32> child_box(const U32& child) const {
    StructVar<Box<float>> box(empty_box());
    when(child < leaf_bit, [&] { box.set(node_box(child)); }).otherwise([&] {
      box.set(leaf_box(child - leaf_bit));
    });
    return box.get();
  }

  void store(const U32& node, const Children& both) const {
    nodes.store_vector(node * node_words + children_word, both);
  }

  void store(const U32& node, const Boxes& both) const {
    u32 word = 0;
    for (const auto axis : {&Vec3<F32>::x, &Vec3<F32>::y, &Vec3<F32>::z}) {
      const Children lows{bit_cast<u32>(both[0].low.*axis), bit_cast<u32>(both[1].low.*axis)};
      const Children highs{bit_cast<u32>(both[0].high.*axis), bit_cast<u32>(both[1].high.*axis)};
      nodes.store_vector(node * node_words + std::exchange(word, word + 4),
                         std::array{lows[0], lows[1], highs[0], highs[1]});
    }
  }

 private:
  std::array<F32, 4> ends(const U32& node, u32 axis) const {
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
