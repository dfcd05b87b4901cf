#include "camera.hpp"

namespace cli {
namespace {

bool is_finite(const Point& v) { return std::isfinite(v.x) && std::isfinite(v.y) && std::isfinite(v.z); }

Point point_of(const std::array<double, 3>& numbers, const aw::LocalFrame& frame = {}) {
  const Point point = frame.to_local(aw::Vec3{numbers[0], numbers[1], numbers[2]});
  if (!is_finite(point)) throw std::runtime_error("--eye, --target and --up take finite numbers");
  return point;
}

}  // namespace

std::vector<Point> corners_of(const Scene& scene) {
  std::vector<bool> is_used(scene.local_vertices.size());
  std::vector<Point> points;
  for (const aw::Triangle& triangle : scene.mesh.triangles) {
    for (const std::uint32_t i : triangle) {
      if (!is_used[i] && is_finite(scene.local_vertices[i])) points.push_back(scene.local_vertices[i]);
      is_used[i] = true;
    }
  }
  return points;
}

aw::Box<float> bounds_of(const std::vector<Point>& points) {
  aw::Box<float> box{};
  for (const auto axis : {&Point::x, &Point::y, &Point::z}) {
    if (points.empty()) break;
    const auto [low, high] = std::ranges::minmax(points, {}, axis);
    box.low.*axis = low.*axis;
    box.high.*axis = high.*axis;
  }
  return box;
}

Camera<float> place_camera(const MeshArguments& arguments, const aw::LocalFrame& frame,
                           const std::vector<Point>& points) {
  const Point up = unit(point_of(arguments.up));
  if (!is_finite(up)) throw std::runtime_error("--up has no direction");
  const aw::Box<float> box = bounds_of(points);
  const Point target =
      arguments.target ? point_of(*arguments.target, frame) : box.low * 0.5F + box.high * 0.5F;
  const Point side = unit(cross(up, std::abs(up.z) < 0.7F ? Point{0, 0, 1} : Point{0, -1, 0}));
  const Point forward = unit(arguments.eye ? target - point_of(*arguments.eye, frame)
                                           : cross(up, side) - side * 0.6F - up * 0.55F);
  if (!is_finite(forward)) throw std::runtime_error("--eye is at the target");
  const Point right = unit(cross(forward, up));
  if (!is_finite(right))
    throw std::runtime_error("the view runs along --up: give another, such as --up 0 0 1");
  const Point down = cross(forward, right);

  const float half_height = std::tan(arguments.field_of_view * std::numbers::pi_v<float> / 360);
  const float pixel = 2 * half_height / static_cast<float>(arguments.height);
  const float half_width = pixel * static_cast<float>(arguments.width) / 2;
  constexpr float margin = 1.06F;
  float distance = 0;
  for (const Point& point : points) {
    const Point offset = point - target;
    const float to_fit =
        std::max(std::abs(dot(offset, right)) / half_width, std::abs(dot(offset, down)) / half_height);
    distance = std::max(distance, margin * to_fit - dot(offset, forward));
  }
  return {arguments.eye ? point_of(*arguments.eye, frame) : target - forward * distance,
          forward - right * half_width - down * half_height, right * pixel, down * pixel};
}

}  // namespace cli
