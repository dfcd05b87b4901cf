#include "stereo_preview.hpp"

#include <algorithm>
#include <cmath>

namespace cli {
namespace {

std::uint8_t byte_of(float share) { return std::lround(255 * std::clamp(share, 0.0F, 1.0F)); }

}  // namespace

std::vector<std::uint8_t> preview_of_disparities(const std::vector<float>& values) {
  std::vector<float> sample;
  for (std::size_t i = 0; i < values.size(); i += 1 + values.size() / 20'011) {
    if (values[i] > 0) sample.push_back(values[i]);
  }
  std::ranges::sort(sample);
  const float low = sample.empty() ? 0 : sample[sample.size() / 100];
  const float span = sample.empty() ? 0 : sample[sample.size() * 99 / 100] - low;
  std::vector<std::uint8_t> pixels(3 * values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float share = span > 0 ? std::clamp((values[i] - low) / span, 0.0F, 1.0F) : 0.5F;
    for (int channel = 0; channel < 3 && values[i] > 0; ++channel)
      pixels[3 * i + channel] = byte_of(1.5F - std::abs(4 * share - static_cast<float>(3 - channel)));
  }
  return pixels;
}

std::vector<std::uint8_t> preview_of_depths(const std::vector<float>& depths) {
  std::vector<float> nearness;
  for (const float depth : depths) nearness.push_back(depth > 0 ? 1 / depth : 0);
  return preview_of_disparities(nearness);
}

std::vector<std::uint8_t> preview_of_normals(const std::vector<anywarp::Vec3<float>>& normals) {
  std::vector<std::uint8_t> pixels;
  for (const anywarp::Vec3<float>& normal : normals) {
    for (const float part : {normal.x, -normal.y, -normal.z})
      pixels.push_back(dot(normal, normal) > 0 ? byte_of(part / 2 + 0.5F) : 0);
  }
  return pixels;
}

}  // namespace cli
