#include "support/photos.hpp"

namespace {

using Point = aw::Vec3<double>;

Point unit(const Point& v) { return v * (1 / std::sqrt(dot(v, v))); }

const Point ball{0, 0, 4};
constexpr double radius = 0.6;
const Point wall_point{0, 0, 5.5};
const Point wall_normal = unit({0.4, -0.2, -1});

/// Waves of a few pixels and more, in all directions.
double grey_at(const Point& point, double pixel_size) {
  std::mt19937 bits(5);
  const auto draw = [&] { return static_cast<double>(bits()) / 0x1p31 - 1; };
  double sum = 120;
  for (int wave = 0; wave < 24; ++wave)
    sum +=
        11 * std::sin(dot(unit({draw(), draw(), draw()}), point) / pixel_size * (0.15 + 0.05 * wave) + wave);
  return sum;
}

}  // namespace

aw::Camera camera_at(const Point& centre, std::size_t width, std::size_t height) {
  const Point ahead = unit(ball - centre);
  const Point right = unit(cross(Point{0, 1, 0}, ahead));
  const Point down = cross(ahead, right);
  const auto across = static_cast<double>(width);
  return {width,
          height,
          1.4 * across,
          1.45 * across,
          0.48 * across,
          0.52 * static_cast<double>(height),
          0.3,
          {right, down, ahead},
          {-dot(right, centre), -dot(down, centre), -dot(ahead, centre)}};
}

Drawing draw(const aw::Camera& camera, double exposure) {
  Drawing drawing{camera};
  const Point eye = camera.centre();
  for (std::size_t i = 0; i < camera.width * camera.height; ++i) {
    const std::size_t row = i / camera.width;
    const Point ray =
        camera.unproject(static_cast<double>(i % camera.width), static_cast<double>(row), 1) - eye;
    const double middle = dot(ball - eye, ray) / dot(ray, ray);
    const Point aside = eye + ray * middle - ball;
    const double inside = (radius * radius - dot(aside, aside)) / dot(ray, ray);
    const double depth =
        inside > 0 ? middle - std::sqrt(inside) : dot(wall_point - eye, wall_normal) / dot(ray, wall_normal);
    const Point normal = inside > 0 ? unit(eye + ray * depth - ball) : wall_normal;
    const double grey = exposure * grey_at(eye + ray * depth, 5 / camera.fy);
    const auto byte = [&](double share) { return static_cast<u8>(std::clamp(grey * share, 0.0, 255.0)); };
    const auto along = [&](int axis) { return static_cast<float>(dot(camera.rotation[axis], normal)); };
    drawing.pixels.push_back({byte(inside > 0 ? 1.2 : 0.7), byte(1), byte(inside > 0 ? 0.6 : 1.1)});
    drawing.depths.push_back(static_cast<float>(depth));
    drawing.normals.push_back({along(0), along(1), along(2)});
  }
  return drawing;
}

double distance_to_scene(const aw::Vec3<float>& point) {
  const Point at{point.x, point.y, point.z};
  return std::min(std::abs(dot(at - wall_point, wall_normal)),
                  std::abs(std::sqrt(dot(at - ball, at - ball)) - radius));
}
