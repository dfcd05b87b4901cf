#pragma once

#include <anywarp/io/mesh.hpp>

#include "support/on_device.hpp"

// Scenes, and references in doubles that try every triangle.

using Point = aw::Vec3<float>;
using Ray = aw::Ray<float>;
using Hit = aw::Hit<float>;
using Box = aw::Box<float>;
using aw::io::Mesh;

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float no_number = std::numeric_limits<float>::quiet_NaN();

Point random_point(std::mt19937_64& bits);
void add_triangle(Mesh& mesh, const Point& a, const Point& b, const Point& c);
/// In the cube from -1 to 1, and mostly small.
Mesh random_triangles(std::size_t count, std::mt19937_64& bits);
/// The closed surface of the cube from 0 to `side`, in unit squares.
Mesh grid_cube(int side);
Box bounds_of(const Mesh& mesh);
std::vector<Box> boxes_of(const Mesh& mesh);
/// From points in and around the box, toward points in it.
std::vector<Ray> random_rays(std::size_t count, const Box& box, std::mt19937_64& bits);

/// Each hit lies on its triangle, and no triangle is clearly hit before it. So grazing rays may go either
/// way.
testing::AssertionResult are_closest(const Mesh& mesh, const std::vector<Ray>& rays,
                                     const std::vector<Hit>& hits, const aw::RayOptions& options = {});
testing::AssertionResult are_nearest(const Mesh& mesh, const std::vector<Point>& points,
                                     const std::vector<aw::Nearest<float>>& found,
                                     float max_distance = infinity);
std::vector<aw::IndexPair> overlapping(const std::vector<Box>& queries, const std::vector<Box>& boxes,
                                       bool only_later);

/// A test with trees.
class WithTrees : public OnDevice {
 protected:
  /// Calls `test` for each preset. With `rays`, it then does so on the device's own ray tracing, if it has
  /// that.
  void for_each_way(bool rays, const std::function<void()>& test);

  aw::Bvh build(const Mesh& mesh) { return {stream, put(mesh.vertices), put(mesh.triangles), options}; }
  std::vector<Hit> closest(const aw::Bvh& bvh, const std::vector<Ray>& rays, const aw::RayOptions& how = {});
  std::vector<aw::Nearest<float>> nearest(const aw::Bvh& bvh, const std::vector<Point>& points,
                                          float max_distance = infinity);
  /// Sorted. With no boxes, those of the tree with itself.
  std::vector<aw::IndexPair> pairs(const aw::Bvh& bvh, const std::optional<std::vector<Box>>& boxes = {});

  aw::BvhOptions options;
  bool in_hardware = false;
};

// NOLINTBEGIN(bugprone-macro-parentheses): it names a class
#define TREE_SUITE(name)            \
  class name : public WithTrees {}; \
  INSTANTIATE_TEST_SUITE_P(, name, testing::ValuesIn(targets()))
// NOLINTEND(bugprone-macro-parentheses)
