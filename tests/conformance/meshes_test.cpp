// Public meshes, from the folder that ANYWARP_TEST_DATA names.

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
