#pragma once

#include <array>
#include <cstddef>

#include "anywarp/geometry.hpp"

namespace anywarp {

/// A pinhole with no distortion. It looks along its z axis, with x to the right and y down. The centre of
/// the top left pixel is at (0, 0), where COLMAP has (0.5, 0.5).
struct Camera {
  std::size_t width = 0;
  std::size_t height = 0;
  /// In pixels: a point appears at `(fx * x + skew * y) / z + cx` and `fy * y / z + cy`.
  double fx = 0;
  double fy = 0;
  double cx = 0;
  double cy = 0;
  double skew = 0;
  /// From the world to the camera. These are the rotation's rows, and the translation follows it.
  std::array<Vec3<double>, 3> rotation{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vec3<double> translation{};

  /// A world point's x and y in the image, and its depth along z.
  Vec3<double> project(const Vec3<double>& point) const;
  Vec3<double> unproject(double x, double y, double depth) const;
  Vec3<double> centre() const { return unproject(0, 0, 0); }
  /// For the same image at another size.
  Camera resized(std::size_t new_width, std::size_t new_height) const;
  /// Why it is no camera, as in "its focal length is not positive". Null if it is sound.
  const char* fault() const;
};

}  // namespace anywarp
