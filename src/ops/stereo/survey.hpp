#pragma once

#include <cstdint>
#include <span>
#include <vector>

// A sparse search over all disparities of a small rectified pair, on the host.

namespace anywarp::ops::stereo {

struct Survey {
  /// The windows of the left image that were tried and have texture.
  std::size_t windows = 0;
  /// Of those that have one clear match, with which their neighbours agree. They are in rising order.
  std::vector<float> disparities{};
};

/// The images are a level's colours. The time grows with the square of `width`.
Survey match_sparsely(std::span<const std::uint32_t> left, std::span<const std::uint32_t> right, int width);

}  // namespace anywarp::ops::stereo
