#include "support/geometry.hpp"

namespace {

using Exact = aw::Vec3<double>;
using Corners = std::array<Exact, 3>;

Exact exact(const Point& p) { return {p.x, p.y, p.z}; }
double length(const Exact& v) { return std::sqrt(dot(v, v)); }

Corners corners_of(const Mesh& mesh, std::size_t triangle) {
  const auto [a, b, c] = mesh.triangles.at(triangle);
  return {exact(mesh.vertices[a]), exact(mesh.vertices[b]), exact(mesh.vertices[c])};
}

double double_area(const Corners& t) { return length(cross(t[1] - t[0], t[2] - t[0])); }
bool is_sound(const Corners& t) { return double_area(t) > 0 && std::isfinite(double_area(t)); }

double distance_to_rim(const Corners& t, const Exact& point) {
  double least = infinity;
  for (std::size_t i = 0; i < 3; ++i) {
    const Exact edge = t.at((i + 1) % 3) - t.at(i);
    const double share = std::clamp(dot(point - t.at(i), edge) / dot(edge, edge), 0.0, 1.0);
    least = std::min(least, length(t.at(i) + edge * share - point));
  }
  return least;
}

bool is_above(const Corners& t, const Exact& point) {
  const Exact normal = cross(t[1] - t[0], t[2] - t[0]);
  return std::ranges::all_of(std::array{0, 1, 2}, [&](int i) {
    return dot(cross(t.at((i + 1) % 3) - t.at(i), point - t.at(i)), normal) >= 0;
  });
}

double distance_to(const Corners& t, const Exact& point) {
  return is_above(t, point) ? std::abs(dot(point - t[0], cross(t[1] - t[0], t[2] - t[0]))) / double_area(t)
                            : distance_to_rim(t, point);
}

/// What floats can tell apart there.
double tolerance(const Corners& t, const Point& origin) {
  return 2e-6 * (std::max({length(t[0]), length(t[1]), length(t[2])}) + length(exact(origin)));
}

/// Empty if it is right.
std::string fault_in(const Mesh& mesh, const Ray& ray, const Hit& hit, const aw::RayOptions& options) {
  const auto at = [&](double distance) { return exact(ray.origin) + exact(ray.direction) * distance; };
  if (hit.primitive < 0 && (hit.primitive != -1 || hit.distance != infinity)) return "it is half a miss";
  if (hit.primitive >= 0) {
    const Corners t = corners_of(mesh, hit.primitive);
    if (!is_sound(t)) return "its triangle is unsound";
    if (!(hit.distance >= options.min_distance && hit.distance < options.max_distance))
      return "it is out of range";
    if (!(distance_to(t, at(hit.distance)) < tolerance(t, ray.origin))) return "it is off its triangle";
    if (!(length(t[0] + (t[1] - t[0]) * hit.u + (t[2] - t[0]) * hit.v - at(hit.distance)) <
          30 * tolerance(t, ray.origin)))
      return "its weights give another point";
  }
  for (std::size_t i = 0; i < mesh.triangles.size(); ++i) {
    const Corners t = corners_of(mesh, i);
    const Exact normal = cross(t[1] - t[0], t[2] - t[0]);
    const double closing = dot(normal, exact(ray.direction));
    const double distance = dot(normal, t[0] - exact(ray.origin)) / closing;
    if (!(distance > options.min_distance && distance < hit.distance) || !is_above(t, at(distance))) continue;
    const double doubt = tolerance(t, ray.origin) * length(normal) / std::abs(closing);
    if (distance > options.min_distance + doubt &&
        distance < std::min(hit.distance, options.max_distance) - doubt &&
        distance_to_rim(t, at(distance)) > doubt * length(exact(ray.direction)))
      return "triangle " + std::to_string(i) + " is hit at " + std::to_string(distance);
  }
  return {};
}

}  // namespace

Point random_point(std::mt19937_64& bits) {
  const auto next = [&] { return static_cast<float>(bits() >> 40) * 0x1p-23F - 1; };
  return {next(), next(), next()};
}

void add_triangle(Mesh& mesh, const Point& a, const Point& b, const Point& c) {
  const auto first = static_cast<u32>(mesh.vertices.size());
  mesh.vertices.insert(mesh.vertices.end(), {a, b, c});
  mesh.triangles.push_back({first, first + 1, first + 2});
}

Mesh random_triangles(std::size_t count, std::mt19937_64& bits) {
  Mesh mesh;
  for (std::size_t i = 0; i < count; ++i) {
    const float size = i % 50 == 0 ? 0.6F : 0.1F;
    const Point a = random_point(bits) * (1 - size);
    const Point b = a + random_point(bits) * size;
    add_triangle(mesh, a, b, a + random_point(bits) * size);
  }
  return mesh;
}

Mesh grid_cube(int side) {
  Mesh mesh;
  for (int face = 0; face < 6; ++face) {
    for (int square = 0; square < side * side; ++square) {
      const auto corner = [&](int across, int down) {
        std::array p{face % 2 * side, square % side + across, square / side + down};
        std::ranges::rotate(p, p.begin() + face / 2);
        return Point{static_cast<float>(p[0]), static_cast<float>(p[1]), static_cast<float>(p[2])};
      };
      add_triangle(mesh, corner(0, 0), corner(1, 0), corner(1, 1));
      add_triangle(mesh, corner(0, 0), corner(1, 1), corner(0, 1));
    }
  }
  return mesh;
}

Box bounds_of(const Mesh& mesh) {
  Box box{{infinity, infinity, infinity}, {-infinity, -infinity, -infinity}};
  for (const aw::Triangle& triangle : mesh.triangles) {
    for (const auto axis : {&Point::x, &Point::y, &Point::z}) {
      const std::initializer_list<float> ends{mesh.vertices[triangle[0]].*axis,
                                              mesh.vertices[triangle[1]].*axis,
                                              mesh.vertices[triangle[2]].*axis};
      box.low.*axis = std::min(box.low.*axis, std::min(ends));
      box.high.*axis = std::max(box.high.*axis, std::max(ends));
    }
  }
  return box;
}

std::vector<Box> boxes_of(const Mesh& mesh) {
  std::vector<Box> boxes;
  boxes.reserve(mesh.triangles.size());
  for (const auto& [a, b, c] : mesh.triangles)
    boxes.push_back(bounds_of({{mesh.vertices[a], mesh.vertices[b], mesh.vertices[c]}, {{0, 1, 2}}}));
  return boxes;
}

std::vector<Ray> random_rays(std::size_t count, const Box& box, std::mt19937_64& bits) {
  const Point half = (box.high - box.low) * 0.5F;
  std::vector<Ray> rays(count);
  for (Ray& ray : rays) {
    const Point to = random_point(bits);
    ray.origin = box.low + half + random_point(bits) * std::max({half.x, half.y, half.z});
    ray.direction = box.low + half + Point{to.x * half.x, to.y * half.y, to.z * half.z} - ray.origin;
  }
  return rays;
}

testing::AssertionResult are_closest(const Mesh& mesh, const std::vector<Ray>& rays,
                                     const std::vector<Hit>& hits, const aw::RayOptions& options) {
  for (std::size_t i = 0; i < rays.size(); ++i) {
    if (const std::string fault = fault_in(mesh, rays[i], hits.at(i), options); !fault.empty())
      return testing::AssertionFailure() << "ray " << i << " hits " << hits[i].primitive << " at "
                                         << hits[i].distance << ", but " << fault;
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult are_nearest(const Mesh& mesh, const std::vector<Point>& points,
                                     const std::vector<aw::Nearest<float>>& found, float max_distance) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    double least = infinity;
    for (std::size_t t = 0; t < mesh.triangles.size(); ++t) {
      if (is_sound(corners_of(mesh, t)))
        least = std::min(least, distance_to(corners_of(mesh, t), exact(points[i])));
    }
    const auto& [distance, primitive, point] = found.at(i);
    if (primitive == -1 && distance == infinity && least >= max_distance * (1 - 1e-5)) continue;
    const Corners t = corners_of(mesh, primitive);
    const double error = std::max({std::abs(distance - least), distance_to(t, exact(point)),
                                   std::abs(length(exact(point) - exact(points[i])) - least)});
    if (!(error < 10 * tolerance(t, points[i]) && distance <= max_distance))
      return testing::AssertionFailure()
             << "point " << i << " is " << least << " away, not " << distance << "; the error is " << error;
  }
  return testing::AssertionSuccess();
}

std::vector<aw::IndexPair> overlapping(const std::vector<Box>& queries, const std::vector<Box>& boxes,
                                       bool only_later) {
  const auto below = [](const Point& a, const Point& b) { return a.x <= b.x && a.y <= b.y && a.z <= b.z; };
  std::vector<aw::IndexPair> pairs;
  for (i32 i = 0; i < std::ssize(queries); ++i) {
    for (i32 j = only_later ? i + 1 : 0; j < std::ssize(boxes); ++j) {
      if (below(queries[i].low, boxes[j].high) && below(boxes[j].low, queries[i].high))
        pairs.push_back({i, j});
    }
  }
  return pairs;
}

void WithTrees::for_each_way(bool rays, const std::function<void()>& test) {
  for (const aw::BvhPreset preset : {aw::BvhPreset::fast_queries, aw::BvhPreset::fast_build}) {
    SCOPED_TRACE(preset == aw::BvhPreset::fast_build ? "fast_build" : "fast_queries");
    options.preset = preset;
    test();
  }
  if (!rays || !can().ray_tracing) return;
  SCOPED_TRACE("the ray-tracing pipeline");
  stream = aw::Stream(reopen([](aw::DeviceOptions& chosen) { chosen.ray_tracing = true; }));
  in_hardware = true;
  test();
}

std::vector<Hit> WithTrees::closest(const aw::Bvh& bvh, const std::vector<Ray>& rays,
                                    const aw::RayOptions& how) {
  const aw::Array<Hit> hits(stream, rays.size());
  aw::closest_hit(stream, bvh, put(rays), hits, how);
  return get(hits);
}

std::vector<aw::Nearest<float>> WithTrees::nearest(const aw::Bvh& bvh, const std::vector<Point>& points,
                                                   float max_distance) {
  const aw::Array<aw::Nearest<float>> found(stream, points.size());
  aw::closest_point(stream, bvh, put(points), found, {max_distance});
  return get(found);
}

std::vector<aw::IndexPair> WithTrees::pairs(const aw::Bvh& bvh,
                                            const std::optional<std::vector<Box>>& boxes) {
  const auto find = [&](const aw::View<aw::IndexPair>& output) {
    return (boxes ? aw::overlaps(stream, bvh, put(*boxes), output) : aw::self_overlaps(stream, bvh, output))
        .read(stream);
  };
  const aw::Array<aw::IndexPair> output(stream, find(aw::Array<aw::IndexPair>(stream, 0)));
  EXPECT_EQ(find(output), std::ssize(output));
  std::vector<aw::IndexPair> found = get(output);
  EXPECT_TRUE(std::ranges::is_sorted(found, {}, [](const aw::IndexPair& pair) { return pair[0]; }));
  std::ranges::sort(found);
  return found;
}
