#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "anywarp/error.hpp"
#include "anywarp/io/image.hpp"

namespace anywarp::io {
namespace {

/// Calls `add(old, share)` for each of the old pixels that a new one covers along an axis.
template <class Add>
void for_each_covered(std::size_t at, std::size_t old_size, std::size_t new_size, Add add) {
  const std::size_t begin = at * old_size;
  for (std::size_t old = begin / new_size; old * new_size < begin + old_size; ++old) {
    const std::size_t covered =
        std::min((old + 1) * new_size, begin + old_size) - std::max(old * new_size, begin);
    add(old, static_cast<float>(covered) / static_cast<float>(old_size));
  }
}

}  // namespace

Image Image::resized(std::size_t new_width, std::size_t new_height) const {
  if (pixels.size() != width * height || pixels.empty())
    throw Error(
        ErrorCode::invalid_argument,
        fmt::format("resized: expected {} x {} pixels, and some, but got {}", width, height, pixels.size()));
  Image result{new_width, new_height, decltype(pixels)(new_width * new_height)};
  std::vector<float> row(3 * width);
  for (std::size_t y = 0; y < new_height; ++y) {
    std::ranges::fill(row, 0);
    for_each_covered(y, height, new_height, [&](std::size_t old, float share) {
      for (std::size_t i = 0; i < row.size(); ++i)
        row[i] += share * static_cast<float>(pixels[old * width + i / 3][i % 3]);
    });
    for (std::size_t i = 0; i < 3 * new_width; ++i) {
      float sum = 0;
      for_each_covered(i / 3, width, new_width,
                       [&](std::size_t old, float share) { sum += share * row[3 * old + i % 3]; });
      result.pixels[y * new_width + i / 3][i % 3] = std::lround(sum);
    }
  }
  return result;
}

}  // namespace anywarp::io
