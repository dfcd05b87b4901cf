#include "anywarp/local_frame.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace anywarp {
namespace {

double largest_coordinate(const Vec3<double>& v) {
  return std::max({std::abs(v.x), std::abs(v.y), std::abs(v.z)});
}

template <class Measure>
double median_over(const std::vector<Vec3<double>>& points, Measure measure) {
  std::vector<double> values(points.size());
  std::ranges::transform(points, values.begin(), measure);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

// It takes medians, so that a stray vertex at zero does not hide where the others are.
LocalFrame::LocalFrame(std::span<const Vec3<double>> points) {
  constexpr std::size_t sample_size = 256;
  const auto fits = [](double number) { return std::abs(number) <= std::numeric_limits<float>::max(); };
  std::vector<Vec3<double>> sample;
  for (std::size_t i = 0; i < points.size(); i += points.size() / sample_size + 1) {
    if (fits(points[i].x) && fits(points[i].y) && fits(points[i].z)) sample.push_back(points[i]);
  }
  if (sample.empty()) return;

  constexpr std::array axes{&Vec3<double>::x, &Vec3<double>::y, &Vec3<double>::z};
  Vec3<double> centre{};
  for (const auto axis : axes) centre.*axis = median_over(sample, axis);
  const double spread =
      median_over(sample, [&](const auto& point) { return largest_coordinate(point - centre); });

  // Small numbers are most often those of an ordinary scene with a detailed part off its centre.
  constexpr double least_map_coordinate = 4096;
  const double distance = largest_coordinate(centre);
  if (distance <= spread * (distance < least_map_coordinate ? 256 : 16)) return;
  for (const auto axis : axes) {
    if (std::abs(centre.*axis) > 4 * spread) origin_.*axis = static_cast<float>(centre.*axis);
  }
}

}  // namespace anywarp
