#pragma once

#include <algorithm>
#include <numeric>

#include "program.hpp"

namespace programs {

/// A textbook tree over triangles for one thread of the host. It is split by surface area, searched with the
/// nearer child first, and takes Möller and Trumbore's test.
class PlainBvh {
 public:
  using Point = aw::Vec3<float>;

  PlainBvh(const std::vector<Point>& vertices, const std::vector<aw::Triangle>& triangles) : nodes_(1) {
    for (const auto& [a, b, c] : triangles) {
      faces_.push_back({vertices[a], vertices[b] - vertices[a], vertices[c] - vertices[a],
                        static_cast<int>(faces_.size())});
    }
    build(0, 0, static_cast<int>(faces_.size()));
  }

  aw::Hit<float> closest_hit(const aw::Ray<float>& ray) const {
    const Point inverse{1 / ray.direction.x, 1 / ray.direction.y, 1 / ray.direction.z};
    aw::Hit<float> best{INFINITY, -1, 0, 0};
    std::array<int, 64> stack;
    int depth = 0;
    for (int at = 0;;) {
      const Node& node = nodes_[at];
      if (node.count == 0) {
        const float left = entry(nodes_[node.first].box, ray.origin, inverse);
        const float right = entry(nodes_[node.first + 1].box, ray.origin, inverse);
        if (std::max(left, right) < best.distance) stack[depth++] = node.first + (right < left ? 0 : 1);
        at = node.first + (right < left ? 1 : 0);
        if (std::min(left, right) < best.distance) continue;
      }
      for (int i = node.first; i < node.first + node.count; ++i) intersect(faces_[i], ray, best);
      if (depth == 0) return best;
      at = stack[--depth];
    }
  }

 private:
  using Box = aw::Box<float>;

  struct Face {
    Point corner, side, other_side;
    int number;
  };

  /// A leaf has `count` faces from `first` on. Any other node has none, and its children start at `first`.
  struct Node {
    Box box;
    int first, count;
  };

  static constexpr int most_in_a_leaf = 4;
  static constexpr Box no_box{{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

  static Box grown(Box box, const Face& face) {
    for (const Point& p : {face.corner, face.corner + face.side, face.corner + face.other_side}) {
      box = {{std::min(box.low.x, p.x), std::min(box.low.y, p.y), std::min(box.low.z, p.z)},
             {std::max(box.high.x, p.x), std::max(box.high.y, p.y), std::max(box.high.z, p.z)}};
    }
    return box;
  }

  static float area(const Box& box) {
    const Point size = box.high - box.low;
    return size.x * size.y + size.y * size.z + size.z * size.x;
  }

  /// Infinite for a miss.
  static float entry(const Box& box, const Point& origin, const Point& inverse) {
    float near = 0;
    float far = INFINITY;
    for (const auto axis : {&Point::x, &Point::y, &Point::z}) {
      const float low = (box.low.*axis - origin.*axis) * inverse.*axis;
      const float high = (box.high.*axis - origin.*axis) * inverse.*axis;
      near = std::max(near, std::min(low, high));
      far = std::min(far, std::max(low, high));
    }
    return near <= far ? near : INFINITY;
  }

  static void intersect(const Face& face, const aw::Ray<float>& ray, aw::Hit<float>& best) {
    const Point across = cross(ray.direction, face.other_side);
    const float scale = 1 / dot(face.side, across);
    const Point offset = ray.origin - face.corner;
    const float u = dot(offset, across) * scale;
    if (u < 0 || u > 1) return;
    const Point turned = cross(offset, face.side);
    const float v = dot(ray.direction, turned) * scale;
    const float distance = dot(face.other_side, turned) * scale;
    if (v >= 0 && u + v <= 1 && distance > 0 && distance < best.distance)
      best = {distance, face.number, u, v};
  }

  /// Orders the faces along the axis that splits them most cheaply, and gives the size of the first part.
  static int split(std::span<Face> faces) {
    const auto order = [&](float Point::* axis) {
      std::ranges::sort(faces, {}, [&](const Face& f) {
        return std::pair(3 * f.corner.*axis + f.side.*axis + f.other_side.*axis, f.number);
      });
    };
    const int count = static_cast<int>(faces.size());
    float least_cost = INFINITY;
    std::pair best{&Point::x, count / 2};
    std::vector<float> areas_after(count);
    for (const auto axis : {&Point::x, &Point::y, &Point::z}) {
      order(axis);
      Box before = no_box;
      Box after = no_box;
      for (int i = count - 1; i > 0; --i) areas_after[i] = area(after = grown(after, faces[i]));
      for (int i = 1; i < count; ++i) {
        before = grown(before, faces[i - 1]);
        const float cost = area(before) * i + areas_after[i] * (count - i);
        if (cost < least_cost) best = {axis, i};
        least_cost = std::min(cost, least_cost);
      }
    }
    order(best.first);
    return best.second;
  }

  void build(int at, int first, int count) {
    const std::span faces = std::span(faces_).subspan(first, count);
    nodes_[at] = {std::accumulate(faces.begin(), faces.end(), no_box, grown), first, count};
    if (count <= most_in_a_leaf) return;
    const int part = split(faces);
    const int children = static_cast<int>(nodes_.size());
    nodes_[at].first = children;
    nodes_[at].count = 0;
    nodes_.resize(children + 2);
    build(children, first, part);
    build(children + 1, first + part, count - part);
  }

  std::vector<Face> faces_;
  std::vector<Node> nodes_;
};

}  // namespace programs
