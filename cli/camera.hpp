#pragma once

#include <cmath>
#include <numbers>

#include "scene.hpp"

namespace cli {

using Point = aw::Vec3<float>;

/// For plain and traced vectors of any size.
template <class T>
aw::Vec3<T> unit(const aw::Vec3<T>& v) {
  using std::abs, std::sqrt;
  const aw::Vec3<T> scaled = v * (1 / (abs(v.x) + abs(v.y) + abs(v.z)));
  return scaled * (1 / sqrt(dot(scaled, scaled)));
}

/// Pixel (x, y) looks along `corner + x * right + y * down`.
template <class T>
struct Camera {
  aw::Vec3<T> eye, corner, right, down;
};

/// The finite vertices of the mesh's triangles.
std::vector<Point> corners_of(const Scene& scene);
aw::Box<float> bounds_of(const std::vector<Point>& points);

/// With no eye given, it stands above and to one side, just far enough to see all the points. They
/// and the camera are in `frame`.
Camera<float> place_camera(const MeshArguments& arguments, const aw::LocalFrame& frame,
                           const std::vector<Point>& points);

}  // namespace cli
