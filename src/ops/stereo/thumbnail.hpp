#pragma once

#include "anywarp/stereo.hpp"

// A first look at how far a scene is, on the host.

namespace anywarp::ops::stereo {

struct SmallView {
  const Camera& camera;
  const Thumbnail& thumbnail;
};

/// Tries windows of the reference at each of the rising `depths`. If most of them match the sources, it gives
/// the index of the depth at which the nearer ones do.
std::optional<std::size_t> matching_depth(const SmallView& reference, std::span<const SmallView> sources,
                                          std::span<const double> depths);

}  // namespace anywarp::ops::stereo
