// Building trees, and the queries that are not rays.

#include "support/geometry.hpp"

namespace {

TREE_SUITE(Trees);

const std::vector<Box> everything{{{-infinity, -infinity, -infinity}, {infinity, infinity, infinity}}};

std::vector<aw::IndexPair> each_once(std::size_t count) {
  std::vector<aw::IndexPair> pairs(count);
  for (std::size_t i = 0; i < count; ++i) pairs[i][1] = static_cast<i32>(i);
  return pairs;
}

/// Read from the nodes, as ops/bvh/tree.hpp lays them out.
u32 depth_of(const std::vector<u32>& nodes, u32 child = 0) {
  return child >> 31 != 0 ? 0
                          : 1 + std::max(depth_of(nodes, nodes.at(16 * child + 12)),
                                         depth_of(nodes, nodes.at(16 * child + 13)));
}

TEST_P(Trees, EachPrimitiveIsReachedOnceAtEveryEdgeSize) {
  for_each_way(false, [&] {
    for (const std::size_t count : {0, 1, 2, 3, 24, 127, 128, 129, 255, 256, 257, 290, 1025, 2049, 9000}) {
      const aw::Bvh bvh = build(random_triangles(count, bits));
      EXPECT_EQ(bvh.size(), count);
      EXPECT_EQ(pairs(bvh, everything), each_once(count)) << count;
    }
  });
}

TEST_P(Trees, IdenticalTrianglesAndAFarOutlierLeaveItShallow) {
  for_each_way(false, [&] {
    for (const std::size_t count : {1, 2, 3, 1000}) {
      Mesh mesh;
      for (std::size_t i = 0; i < count; ++i) add_triangle(mesh, {0, 0, 0}, {1, 0, 0}, {0, 1, 0});
      for (const float far : {0.0F, 1e15F, 3e38F}) {
        if (far != 0) add_triangle(mesh, {far, 0, 0}, {far, 1, 0}, {far, 0, 1});
        const aw::Bvh bvh = build(mesh);
        EXPECT_EQ(pairs(bvh, everything), each_once(mesh.triangles.size()));
        EXPECT_LE(depth_of(get(bvh.raw().nodes)), 16U);
        EXPECT_EQ(closest(bvh, {{{0.25F, 0.25F, 2}, {0, 0, -1}}})[0].distance, 2);
      }
    }
  });
}

TEST_P(Trees, NestedBoxesThatMergeOneByOneStayWithinTheStack) {
  std::vector<Box> boxes;
  for (float size = 1e-12F; boxes.size() < 2500; size *= 1.02F)
    boxes.push_back({{0, 0, 0}, {size, size, size}});
  for_each_way(false, [&] {
    const aw::Bvh bvh(stream, put(boxes), options);
    EXPECT_LE(depth_of(get(bvh.raw().nodes)), 127U);
    EXPECT_EQ(pairs(bvh, everything), each_once(boxes.size()));
  });
}

TEST_P(Trees, ClusteringIsCheaperAndTheSameOnEveryRun) {
  const Mesh mesh = random_triangles(3000, bits);
  const aw::Bvh clustered = build(mesh);
  EXPECT_TRUE(same(get(build(mesh).raw().nodes.reshape({2999, 16}).slice_axis(1, 0, 14)),
                   get(clustered.raw().nodes.reshape({2999, 16}).slice_axis(1, 0, 14))));
  EXPECT_LE(4 * (clustered.raw().nodes.size() + clustered.raw().coordinates.size()),
            100 * mesh.triangles.size());
  options.preset = aw::BvhPreset::fast_build;
  EXPECT_LT(clustered.cost(stream).read(stream), 0.95 * build(mesh).cost(stream).read(stream));

  const std::vector<Box> halves{{{0, 0, 0}, {1, 1, 1}}, {{1, 0, 0}, {2, 1, 1}}};
  EXPECT_NEAR(aw::Bvh(stream, put(halves)).cost(stream).read(stream), 1 + 2 * 6.0 / 10, 1e-4);
}

TEST_P(Trees, OverlapsAreExactAndTouchingCounts) {
  const Mesh mesh = random_triangles(700, bits);
  const std::vector<Box> boxes = boxes_of(mesh);
  const std::vector<Box> queries = boxes_of(random_triangles(300, bits));
  const std::vector<Box> squares = boxes_of(grid_cube(3));
  for_each_way(false, [&] {
    for (const aw::Bvh& bvh : std::array{build(mesh), aw::Bvh(stream, put(boxes), options)}) {
      EXPECT_EQ(pairs(bvh, queries), overlapping(queries, boxes, false));
      EXPECT_EQ(pairs(bvh), overlapping(boxes, boxes, true));
    }
    const aw::Bvh cube = build(grid_cube(3));
    EXPECT_EQ(pairs(cube), overlapping(squares, squares, true));
    EXPECT_TRUE(pairs(cube, {{{{std::nextafter(3.0F, 4.0F), 0, 0}, {4, 3, 3}},
                              {{2, 2, 2}, {-1, 3, 3}},
                              {{no_number, 0, 0}, {3, 3, 3}}}})
                    .empty());
  });
}

TEST_P(Trees, PairsThatDoNotFitAreCounted) {
  const aw::Bvh bvh = build(grid_cube(2));
  const aw::Array<aw::IndexPair> all(stream, pairs(bvh).size());
  aw::self_overlaps(stream, bvh, all);
  const Guarded<i32> some(stream, 2 * 101, 3);
  EXPECT_EQ(aw::self_overlaps(stream, bvh, some.view.reshape({101, 2}).rows_as<aw::IndexPair>()).read(stream),
            std::ssize(all));
  EXPECT_TRUE(same_bytes(some.read().data(), 101, get(all).data(), 101, sizeof(aw::IndexPair)));
}

TEST_P(Trees, ClosestPoints) {
  Mesh mesh = random_triangles(400, bits);
  add_triangle(mesh, {-1, 0, 0}, {1, 1e-6F, 0}, {0.3F, 0, 1e-6F});
  std::vector<Point> points = mesh.vertices;
  points.resize(500);
  std::generate(points.begin() + 50, points.end(), [&] { return random_point(bits) * 1.5F; });
  for_each_way(false, [&] {
    const aw::Bvh bvh = build(mesh);
    EXPECT_TRUE(are_nearest(mesh, points, nearest(bvh, points)));
    EXPECT_TRUE(are_nearest(mesh, points, nearest(bvh, points, 0.1F), 0.1F));
    EXPECT_EQ(nearest(bvh, {{no_number, 0, 0}})[0].primitive, -1);
  });
  EXPECT_EQ(nearest(build({}), {{0, 0, 0}})[0].distance, infinity);
  const aw::Bvh boxes(stream, put<Box>({{{9, 9, 9}, {10, 10, 10}}, {{0, 0, 0}, {1, 1, 1}}}));
  EXPECT_TRUE(
      same(nearest(boxes, {{4, 5, 0.5F}, {9.5F, 9, 10}}), {{5, 1, {1, 1, 0.5F}}, {0, 0, {9.5F, 9, 10}}}));
}

TEST_P(Trees, ARefitFollowsTheVerticesEvenInAGraph) {
  for_each_way(true, [&] {
    for (const std::size_t count : {1, 2, 600}) {
      Mesh mesh = random_triangles(count, bits);
      const aw::Array<Point> vertices = put(mesh.vertices);
      const aw::Array<aw::Triangle> triangles = put(mesh.triangles);
      aw::Bvh bvh(stream, vertices, triangles, options);
      const float cost = bvh.cost(stream).read(stream);
      const aw::Graph refit(stream, [&] { bvh.refit(stream, vertices, triangles); });
      refit.replay(stream);
      EXPECT_EQ(bvh.cost(stream).read(stream), cost);

      for (Point& vertex : mesh.vertices)
        vertex = Point{vertex.y * 2, vertex.z + vertex.x * vertex.x, vertex.x + 5};
      aw::upload(stream, mesh.vertices, vertices);
      refit.replay(stream);
      const std::vector<Ray> rays = random_rays(200, bounds_of(mesh), bits);
      EXPECT_TRUE(are_closest(mesh, rays, closest(bvh, rays)));
      EXPECT_EQ(pairs(bvh), overlapping(boxes_of(mesh), boxes_of(mesh), true));
    }
  });
}

TEST_P(Trees, ABuildNeverWaits) {
  const Mesh mesh = random_triangles(3000, bits);
  for_each_way(false, [&] {
    const aw::Array<Box> boxes = put(std::vector<Box>(3000));
    aw::Bvh bvh;
    const aw::Graph graph(stream, [&] { bvh = aw::Bvh(stream, boxes, options); });
    aw::upload(stream, boxes_of(mesh), boxes);
    graph.replay(stream);
    EXPECT_EQ(pairs(bvh), overlapping(boxes_of(mesh), boxes_of(mesh), true));
  });
}

TEST_P(Trees, UnsoundPrimitivesAreLeftOutUntilARefitMendsThem) {
  std::vector<Box> boxes{{{0, 0, 0}, {1, 1, 1}},
                         {{0, 2, 0}, {1, 1, 1}},
                         {{0, 0, 0}, {1, infinity, 1}},
                         {{0, 0, no_number}, {1, 1, 1}}};
  aw::Bvh bvh(stream, put(boxes));
  EXPECT_EQ(pairs(bvh, everything), each_once(1));
  std::ranges::fill(boxes, boxes[0]);
  bvh.refit(stream, put(boxes));
  EXPECT_EQ(pairs(bvh, everything), each_once(4));

  Mesh mesh = random_triangles(3, bits);
  mesh.triangles[2][1] = 9;
  if (!device.checked()) {
    EXPECT_EQ(pairs(build(mesh), everything), each_once(2));
  }
  stream = aw::Stream(reopen([](aw::DeviceOptions& chosen) { chosen.checked = true; }));
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"vertex is out of range"},
                    [&] { return build(mesh), stream.sync(); }));
}

TEST_P(Trees, BadArguments) {
  aw::Bvh bvh = build(random_triangles(5, bits));
  const aw::Array<Box> boxes(stream, 6);
  const aw::Array<Ray> rays(stream, 4);
  const aw::Array<Hit> hits(stream, 4);
  EXPECT_TRUE(rejects({"the boxes", "one axis"}, [&] { return aw::Bvh(stream, boxes.reshape({2, 3})); }));
  EXPECT_TRUE(rejects({"134217728"}, [&] { return aw::Bvh(stream, boxes.at(0).broadcast(1 << 28)); }));
  EXPECT_TRUE(rejects({"5 triangles", "5 boxes"}, [&] { bvh.refit(stream, boxes.slice(0, 5)); }));
  EXPECT_TRUE(
      rejects({"the output", "(3)", "(4)"}, [&] { aw::closest_hit(stream, bvh, rays, hits.slice(0, 3)); }));
  EXPECT_TRUE(rejects({"min_distance", "-1"},
                      [&] { aw::closest_hit(stream, bvh, rays, hits, {.min_distance = -1}); }));
  EXPECT_TRUE(rejects({"max_distance", "nan"}, [&] { nearest(bvh, {}, no_number); }));
  const aw::Array<float> floats(stream, 24);
  EXPECT_TRUE(rejects({"overlaps the points"}, [&] {
    const aw::View<Point> points = floats.reshape({8, 3}).rows_as<Point>();
    aw::closest_point(stream, bvh, points.slice(0, 4),
                      aw::View<aw::Nearest<float>>(
                          floats.slice(0, 20).reshape({4, 5}).rows_as<std::array<float, 5>>().raw()));
  }));
  EXPECT_TRUE(rejects({"the tree has no memory"}, [&] { aw::closest_hit(stream, aw::Bvh(), rays, hits); }));
  if (!can().ray_tracing) {
    EXPECT_TRUE(fails(aw::ErrorCode::unsupported, {"no ray-tracing pipeline"},
                      [] { reopen([](auto& chosen) { chosen.ray_tracing = true; }); }));
  }
}

}  // namespace
