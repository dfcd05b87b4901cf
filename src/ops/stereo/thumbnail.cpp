#include "ops/stereo/thumbnail.hpp"

#include <numeric>

#include "ops/stereo/geometry.hpp"

namespace anywarp {
namespace ops::stereo {
namespace {

constexpr int patch_side = 7;
using Patch = std::array<float, std::size_t{patch_side} * patch_side>;

float grey_at(const Thumbnail& image, float x, float y) {
  const auto column = static_cast<std::size_t>(x);
  const auto row = static_cast<std::size_t>(y);
  const auto mix = [](float a, float b, float share) { return a + (b - a) * share; };
  const auto along = [&](std::size_t at) {
    return mix(image.greys[at], image.greys[at + 1], x - static_cast<float>(column));
  };
  return mix(along(row * image.width + column), along((row + 1) * image.width + column),
             y - static_cast<float>(row));
}

/// The greys of the square from (`left`, `top`) on, as `warp` shows it in the image, less their mean and with
/// a length of 1. It is nothing where the square leaves the image or has no texture.
std::optional<Patch> patch_of(const Thumbnail& image, const Warp<float>& warp, int left, int top,
                              float nearness) {
  constexpr float least_deviation = 3;
  Patch patch{};
  for (int i = 0; i < patch_side * patch_side; ++i) {
    const int row = top + i / patch_side;
    const Vec3 there =
        warp.apply(static_cast<float>(left + i % patch_side), static_cast<float>(row), nearness);
    const float x = there.x / there.z;
    const float y = there.y / there.z;
    if (!(there.z > 0 && x >= 0 && y >= 0 && x + 1 < static_cast<float>(image.width) &&
          y + 1 < static_cast<float>(image.height)))
      return std::nullopt;
    patch[i] = grey_at(image, x, y);
  }
  const float mean = std::accumulate(patch.begin(), patch.end(), 0.0F) / patch.size();
  for (float& grey : patch) grey -= mean;
  const float norm = std::sqrt(std::inner_product(patch.begin(), patch.end(), patch.begin(), 0.0F));
  if (norm < least_deviation * patch_side) return std::nullopt;
  for (float& grey : patch) grey /= norm;
  return patch;
}

}  // namespace

std::optional<std::size_t> matching_depth(const SmallView& reference, std::span<const SmallView> sources,
                                          std::span<const double> depths) {
  constexpr int grid = 7;
  const auto small_camera = [](const SmallView& view) {
    return view.camera.resized(view.thumbnail.width, view.thumbnail.height);
  };
  const Camera camera = small_camera(reference);
  const Warp<float> identity{{0, 0, 1}, {1, 0, 0}, {0, 1, 0}, {0, 0, 0}};
  std::size_t textured = 0;
  std::vector<std::size_t> matches;
  for (int cell = 0; cell < grid * grid; ++cell) {
    const int left = (cell % grid + 1) * (static_cast<int>(camera.width) - patch_side) / (grid + 1);
    const int top = (cell / grid + 1) * (static_cast<int>(camera.height) - patch_side) / (grid + 1);
    const std::optional<Patch> own = patch_of(reference.thumbnail, identity, left, top, 0);
    if (!own) continue;
    ++textured;
    std::vector<float> scores(depths.size());
    for (const SmallView& source : sources) {
      const Warp<float> warp = warp_between(camera, small_camera(source));
      for (std::size_t i = 0; i < depths.size(); ++i) {
        if (const auto seen = patch_of(source.thumbnail, warp, left, top, static_cast<float>(1 / depths[i])))
          scores[i] += std::inner_product(own->begin(), own->end(), seen->begin(), 0.0F);
      }
    }
    // A score that is best at the first depth may be better still before it.
    const auto best = std::ranges::max_element(scores);
    if (best != scores.begin() && *best > 0.8F * static_cast<float>(sources.size()))
      matches.push_back(best - scores.begin());
  }
  if (matches.size() < 5 || 3 * matches.size() < 2 * textured) return std::nullopt;
  std::ranges::sort(matches);
  return matches[matches.size() / 4];
}

}  // namespace ops::stereo

Thumbnail thumbnail_of(std::size_t width, std::size_t height, std::span<const Rgb> pixels) {
  constexpr std::size_t side = 160;
  constexpr std::size_t taps = 4;
  if (pixels.empty() || pixels.size() != width * height)
    reject("thumbnail_of: expected {} x {} pixels, and some, but got {}", width, height, pixels.size());
  const std::size_t longer = std::max({width, height, side});
  Thumbnail image{ceil_div(width * side, longer), ceil_div(height * side, longer)};
  // Each grey is the mean of a few pixels that are spread over its area.
  const auto spread = [](std::size_t small, std::size_t large) {
    std::vector<std::size_t> places(taps * small);
    for (std::size_t i = 0; i < places.size(); ++i) places[i] = (2 * i + 1) * large / (2 * places.size());
    return places;
  };
  const std::vector<std::size_t> columns = spread(image.width, width);
  const std::vector<std::size_t> rows = spread(image.height, height);
  image.greys.resize(image.width * image.height);
  for (std::size_t y = 0; y < rows.size(); ++y) {
    for (std::size_t x = 0; x < columns.size(); ++x) {
      const auto [red, green, blue] = pixels[rows[y] * width + columns[x]];
      image.greys[y / taps * image.width + x / taps] +=
          static_cast<float>(red + 2 * green + blue) / (4 * taps * taps);
    }
  }
  return image;
}

}  // namespace anywarp
