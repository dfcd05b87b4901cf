#pragma once

#include "ops/bvh/builders.hpp"

// Meister and Bittner's locally ordered clustering. Clusters stand in Morton order, and in each round those
// merge that are each other's nearest among a few neighbours.
//
// Here the rounds run within fixed groups, until a fixed share of each is left for the next level. So every
// count is known beforehand: the host waits for nothing, no group waits for another, and nodes get their
// numbers with no atomics.

namespace anywarp::ops::bvh {

template <class F, class U>
struct Cluster {
  Box<F> box;
  U child;
  /// Nodes above its deepest leaf.
  U height;
};
using PlainCluster = Cluster<float, u32>;

/// On Sponza and the Stanford bunny, larger groups and more neighbours give trees that are no cheaper.
inline constexpr u32 largest_group = 256;
/// Neighbours on each side.
inline constexpr u32 radius = 8;
inline constexpr u32 shrinkage = 8;
/// It bounds the time. A scan takes about two, and a building's long rows of like triangles up to eight.
inline constexpr u32 rounds_to_halve = 12;
/// A cluster this high merges only in a hurry. Each such round halves a group, which bounds the depth.
inline constexpr u32 free_height =
    most_depth - std::countr_zero(most_primitives) - std::countr_zero(shrinkage);

struct Level {
  /// The first level has keys, and the others clusters.
  View<const u64> keys;
  View<const PlainCluster> clusters;
  u32 count;
  /// Of each group. Both are powers of two.
  u32 group_size;
  u32 kept;
  u32 rounds;
  /// Numbers fall from it, so that the root gets 0.
  u32 first_node;
  View<PlainCluster> survivors;
};

/// Whether all clusters must now merge in pairs, to be done in time.
template <class U>
auto must_hurry(const U& count, const U& kept, const U& rounds_left) {
  return count > kept << min(rounds_left - 1, U(16U));
}

template <class AnyTree, class F, class U>
Cluster<F, U> merge_into(const AnyTree& tree, const U& node, const Cluster<F, U>& earlier,
                         const Cluster<F, U>& later) {
  tree.store(node, std::array{earlier.box, later.box});
  tree.store(node, std::array{earlier.child, later.child});
  return {unite(earlier.box, later.box), node, max(earlier.height, later.height) + 1};
}

/// Orders a cluster's neighbours. The low bits of the area give way to where the neighbour is, so that equal
/// boxes pair off: an even cluster prefers the next, and an odd one the one before.
template <class F, class U>
U rank_of(const F& area, u32 distance, const U& is_second_choice) {
  return (bit_cast<u32>(area) & 0x7FFFFFE0U) | (2 * (distance - 1) + is_second_choice);
}

template <class U>
U neighbour_of(const U& cluster, const U& rank) {
  const U distance = rank % 32 / 2 + 1;
  return select((cluster ^ rank) % 2 == 0, cluster + distance, cluster - distance);
}

void cluster_on_host(const Call& call, const detail::RawBvh& tree, const Level& level);

}  // namespace anywarp::ops::bvh
