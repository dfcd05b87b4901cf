#pragma once

#include "ops/bvh/tree.hpp"

namespace anywarp::ops::bvh {

/// The arguments of `closest_hit` or `any_hit`, as contiguous views.
struct RayJob {
  View<const Ray<float>> rays;
  /// A key for each ray, or none.
  View<const u64> order;
  RayOptions options;
  /// One of the two is given: the closest hits, or whether there are any.
  View<Hit<float>> hits{};
  View<u8> flags{};
};

void trace_on_host(const Call& call, const detail::RawBvh& tree, const RayJob& job);

}  // namespace anywarp::ops::bvh
