#include "anywarp/camera.hpp"

#include <algorithm>
#include <cmath>

#include "ops/stereo/geometry.hpp"

namespace anywarp {

Vec3<double> Camera::project(const Vec3<double>& point) const {
  const Vec3<double> own = ops::stereo::in_frame(*this, point) + translation;
  return {(fx * own.x + skew * own.y) / own.z + cx, fy * own.y / own.z + cy, own.z};
}

Vec3<double> Camera::unproject(double x, double y, double depth) const {
  const double down = (y - cy) / fy;
  const Vec3<double> turned = Vec3{(x - cx - skew * down) / fx, down, 1.0} * depth - translation;
  const auto& [first, second, third] = rotation;
  if (!ops::stereo::is_far_out(translation)) return first * turned.x + second * turned.y + third * turned.z;
  // The transpose of a rounded rotation is not quite its inverse, which far out would cost metres.
  return (cross(second, third) * turned.x + cross(third, first) * turned.y +
          cross(first, second) * turned.z) *
         (1 / dot(first, cross(second, third)));
}

Camera Camera::resized(std::size_t new_width, std::size_t new_height) const {
  const double across = static_cast<double>(new_width) / static_cast<double>(width);
  const double down = static_cast<double>(new_height) / static_cast<double>(height);
  return {
      new_width,     new_height, fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5,
      skew * across, rotation,   translation};
}

const char* Camera::fault() const {
  if (std::min(width, height) == 0) return "its image has no pixels";
  const auto& [right, down, ahead] = rotation;
  if (!std::isfinite(fx + fy + cx + cy + skew + dot(translation, translation) + dot(right + down, ahead)))
    return "one of its numbers is not finite";
  if (fx <= 0 || fy <= 0) return "its focal length is not positive";
  const auto is_near = [](const Vec3<double>& a, const Vec3<double>& b) { return dot(a - b, a - b) < 1e-6; };
  const bool is_rotation = is_near(cross(right, down), ahead) && is_near(cross(down, ahead), right) &&
                           std::abs(dot(ahead, ahead) - 1) < 1e-3 && is_near(cross(ahead, right), down);
  return is_rotation ? nullptr : "its rotation is no rotation matrix";
}

}  // namespace anywarp
