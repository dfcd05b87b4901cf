// Mesh files. The public ones come from the folder that ANYWARP_TEST_DATA names.

#include <unistd.h>

#include <fstream>

#include "peers/embree.hpp"
#include "support/geometry.hpp"

namespace {

class Meshes : public WithTrees {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(folder / "meshes.csv"))
      GTEST_SKIP() << "ANYWARP_TEST_DATA names no folder of meshes";
    if (device.info().api == aw::Api::sim) GTEST_SKIP() << "they are too large for the simulator";
  }

  bool is_quick() const { return !is_software() && GetParam().options.restrictions.native_paths; }

  const std::filesystem::path folder = setting("ANYWARP_TEST_DATA", "absent");
};
INSTANTIATE_TEST_SUITE_P(, Meshes, testing::ValuesIn(targets()));

TEST_P(Meshes, QueriesAgreeWithDoublesAndRaysWithEmbree) {
  for (const char* name : {"spot.obj", "1002_tray_bottom.STL", "bun_zipper.ply", "sponza_dabrovic.obj"}) {
    SCOPED_TRACE(name);
    const Mesh mesh = aw::io::read_mesh(folder / "meshes" / name);
    const std::vector<Ray> rays = random_rays(is_quick() ? 1'000'000 : 5000, bounds_of(mesh), bits);
    const bench::Embree embree(mesh, true);
    std::vector<Hit> theirs(rays.size());
    std::ranges::transform(rays, theirs.begin(), [&](const Ray& ray) { return embree.closest_hit(ray); });
    std::vector<Point> points(is_quick() ? 100 : 10);
    std::transform(rays.begin(), rays.begin() + std::ssize(points), points.begin(),
                   [](const Ray& ray) { return ray.origin; });

    for_each_way(true, [&] {
      const aw::Bvh bvh = build(mesh);
      const std::vector<Hit> ours = closest(bvh, rays);
      // Doubles judge the first rays, and those on which the two differ.
      std::vector<Ray> judged;
      std::vector<Hit> hits;
      for (std::size_t i = 0; i < rays.size(); ++i) {
        const bool agree =
            ours[i].distance == theirs[i].distance || std::abs(ours[i].distance - theirs[i].distance) < 1e-4;
        if (agree && i >= 3 * points.size()) continue;
        judged.push_back(rays[i]);
        hits.push_back(ours[i]);
      }
      ASSERT_LE(judged.size(), 3 * points.size() + 1 + rays.size() / 20'000);
      EXPECT_TRUE(are_closest(mesh, judged, hits));
      EXPECT_TRUE(are_nearest(mesh, points, nearest(bvh, points)));
    });
  }
}

TEST_P(Meshes, NoRayEscapesFromSpot) {
  const Mesh mesh = aw::io::read_mesh(folder / "meshes/spot.obj");
  std::vector<Ray> rays;
  for (int round = 0; round < (is_quick() ? 30 : 1); ++round) {
    const Point inside = Point{0, -0.05F, 0.25F} + random_point(bits) * 0.1F;
    for (const auto& [a, b, c] : mesh.triangles) {
      rays.push_back({inside, mesh.vertices[a] - inside});
      rays.push_back({inside, (mesh.vertices[b] + mesh.vertices[c]) * 0.5F - inside});
      rays.push_back({inside, random_point(bits)});
    }
  }
  for_each_way(!is_software(),
               [&] { EXPECT_EQ(std::ranges::count(closest(build(mesh), rays), -1, &Hit::primitive), 0); });
  EXPECT_EQ(pairs(build(mesh)), overlapping(boxes_of(mesh), boxes_of(mesh), true));
}

TEST(MeshFiles, MapCoordinatesKeepTheirPrecisionInALocalFrame) {
  const std::filesystem::path file = testing::TempDir() + "anywarp-" + std::to_string(getpid()) + ".obj";
  std::ofstream(file)
      << "v 500000.01 4000000.01 0\nv 500000.11 4000000.01 0\nv 500000.01 4000000.11 0\nf 1 2 3\n";
  const Mesh mesh = aw::io::read_mesh(file);
  std::filesystem::remove(file);
  EXPECT_EQ(mesh.vertices[2].y, 4000000.11F);
  EXPECT_EQ(mesh.precise_vertices[2].y, 4000000.11);

  const aw::LocalFrame frame(mesh.precise_vertices);
  aw::Stream stream(aw::Device::open("cpu"));
  const aw::Bvh bvh(stream, aw::upload(stream, frame.to_local(mesh.precise_vertices)),
                    aw::upload(stream, mesh.triangles));
  const std::vector<aw::Ray<double>> rays{{{500000.059, 4000000.059, 1}, {0, 0, -1}},
                                          {{500000.061, 4000000.061, 1}, {0, 0, -1}}};
  const aw::Array<Hit> hits(stream, rays.size());
  aw::closest_hit(stream, bvh, aw::upload(stream, frame.to_local(rays)), hits);
  const std::vector<Hit> found = aw::download(stream, hits);
  EXPECT_NEAR(found[0].u, 0.49, 1e-5);
  EXPECT_EQ(found[1].primitive, -1);

  const Box box = frame.to_local(aw::Box<double>{mesh.precise_vertices[0], mesh.precise_vertices[2]});
  EXPECT_NEAR(frame.to_world(box.high).y, 4000000.11, 1e-7);
}

TEST(MeshFiles, EachGivesItsCountAndBounds) {
  const std::filesystem::path folder = setting("ANYWARP_TEST_DATA", "absent");
  std::ifstream table(folder / "meshes.csv");
  std::string line;
  if (!std::getline(table, line)) GTEST_SKIP() << "ANYWARP_TEST_DATA names no folder of meshes";
  while (std::getline(table, line)) {
    std::ranges::replace(line, ',', ' ');
    std::string name;
    std::string closed;
    std::size_t triangles = 0;
    std::istringstream row(line);
    row >> name >> triangles >> closed;
    SCOPED_TRACE(name);
    const Mesh mesh = aw::io::read_mesh(folder / name);
    EXPECT_EQ(mesh.triangles.size(), triangles);
    for (const float end : std::bit_cast<std::array<float, 6>>(bounds_of(mesh))) {
      double expected = no_number;
      row >> expected;
      EXPECT_NEAR(end, expected, 1e-4 * std::abs(expected) + 1e-9);
    }
  }
}

}  // namespace
