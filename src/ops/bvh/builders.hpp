#pragma once

#include "ops/bvh/morton.hpp"

// Each fills the nodes of a tree of two primitives or more, from their sorted keys.

namespace anywarp::ops::bvh {

/// LBVH: each node splits its keys at the highest bit in which they differ.
void link_by_keys(const Call& call, const detail::RawBvh& tree, const View<const u64>& keys);

/// PLOC: see cluster.cpp.
void link_by_clustering(const Call& call, const detail::RawBvh& tree, const View<const u64>& keys);

/// Gives new boxes to the nodes, from the leaves up.
void refit_nodes(const Call& call, const detail::RawBvh& tree);

}  // namespace anywarp::ops::bvh
