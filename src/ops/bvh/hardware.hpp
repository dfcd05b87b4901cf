#pragma once

#include "ops/bvh/tree.hpp"

// Rays through the driver's own ray tracing.

namespace anywarp::ops::bvh {

/// The width and height as which rays of this shape are launched. A small or narrow picture is one row.
inline std::pair<u32, u32> picture_of(const Shape& shape) {
  constexpr std::size_t least_side = 32;
  const std::size_t width = shape.rank() >= 2 ? shape[shape.rank() - 1] : 0;
  if (width < least_side || shape.size() / width < least_side) return {shape.size(), 1};
  return {width, shape.size() / width};
}

/// Null unless the tree has triangles and the device was opened for ray tracing.
std::shared_ptr<detail::RayScene> make_scene(const Call& call, const detail::RawBvh& tree);
/// From the tree's coordinates, if it has a scene.
void build_scene(const Call& call, const detail::RawBvh& tree);
/// The views are contiguous.
void trace_scene(const Call& call, const detail::RawBvh& tree, const View<const Ray<float>>& rays,
                 const View<Hit<float>>& hits, const RayOptions& options, bool first_will_do);

}  // namespace anywarp::ops::bvh
