// From a face to triangles: a fan where that covers it, and ear clipping otherwise.

#include <cmath>
#include <numeric>
#include <utility>

#include "io/mesh_formats.hpp"

namespace anywarp::io {
namespace {

/// A corner in the face's plane. Its coordinates are within 2^29 of zero, so that `turn_of` is exact.
using GridPoint = std::array<std::int64_t, 2>;
using GridTriangle = std::array<GridPoint, 3>;

/// Positive if `c` is left of the line from `a` to `b`, and zero if it is on that line.
std::int64_t turn_of(const GridPoint& a, const GridPoint& b, const GridPoint& c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

struct GridBox {
  GridPoint low, high;

  void include(const GridPoint& point) {
    low = {std::min(low[0], point[0]), std::min(low[1], point[1])};
    high = {std::max(high[0], point[0]), std::max(high[1], point[1])};
  }

  /// The triangle runs anticlockwise, and includes its sides.
  bool touches(const GridTriangle& triangle) const {
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const auto [least, most] = std::minmax({triangle[0][axis], triangle[1][axis], triangle[2][axis]});
      if (most < low[axis] || least > high[axis]) return false;
    }
    for (std::size_t side = 0; side < 3; ++side) {
      const GridPoint& from = triangle[side];
      const GridPoint& to = triangle[(side + 1) % 3];
      const GridPoint leftmost{to[1] > from[1] ? low[0] : high[0], to[0] > from[0] ? high[1] : low[1]};
      if (turn_of(from, to, leftmost) < 0) return false;
    }
    return true;
  }
};

/// Cuts off one corner after another of a polygon that runs anticlockwise. A k-d tree finds the corners that
/// are in the way, so that an ear is not tested against all of them.
class EarClipper {
 public:
  EarClipper(const std::vector<GridPoint>& points, std::span<const std::uint32_t> face,
             std::vector<Triangle>& triangles)
      : triangles_(triangles), tree_(points.size()), boxes_(points.size()), left_(points.size()) {
    for (std::size_t i = 0; i < left_; ++i)
      corners_.push_back({points[i], face[i], (i + left_ - 1) % left_, (i + 1) % left_});
    std::iota(tree_.begin(), tree_.end(), 0);
    build_tree(0, left_);
  }

  void run() {
    clip_folds(tree_);
    while (left_ > 3 && clip_ears()) {
    }
    // One triangle is left, or more if the outline crosses itself.
    for (std::size_t i = 0; left_ >= 3; ++i) {
      if (!corners_[i].is_clipped) clip(i);
    }
  }

 private:
  struct Corner {
    GridPoint point;
    std::uint32_t vertex;
    std::size_t previous, next;
    bool is_clipped = false;
    /// The last round in which it lost a neighbour.
    std::size_t changed_in = 0;
  };

  /// Tries every corner, and then the neighbours of those that it clipped. These wait for the next round,
  /// which keeps the triangles small. False if it found no ear.
  bool clip_ears() {
    const std::size_t before = left_;
    for (std::vector<std::size_t> waiting = tree_; !waiting.empty();) {
      ++round_;
      for (const std::size_t i : std::exchange(waiting, {})) {
        if (left_ == 3 || corners_[i].is_clipped || corners_[i].changed_in == round_ || !is_ear(i)) continue;
        clip(i);
        for (const std::size_t neighbour : clip_folds({corners_[i].previous, corners_[i].next})) {
          if (std::exchange(corners_[neighbour].changed_in, round_) != round_) waiting.push_back(neighbour);
        }
      }
    }
    return left_ < before;
  }

  /// Clips the repeated corners and spikes among these, and any that appear then. They have no inside, so
  /// their neighbours could pass for ears. Gives all the corners that it looked at.
  std::vector<std::size_t> clip_folds(std::vector<std::size_t> suspects) {
    for (std::size_t k = 0; k < suspects.size() && left_ > 3; ++k) {
      const std::size_t i = suspects[k];
      const auto [a, b, c] = triangle_at(i);
      const bool goes_on = (b[0] - a[0]) * (c[0] - b[0]) + (b[1] - a[1]) * (c[1] - b[1]) > 0;
      if (corners_[i].is_clipped || turn_of(a, b, c) != 0 || goes_on) continue;
      clip(i);
      suspects.insert(suspects.end(), {corners_[i].previous, corners_[i].next});
    }
    return suspects;
  }

  void clip(std::size_t i) {
    Corner& corner = corners_[i];
    triangles_.push_back({corners_[corner.previous].vertex, corner.vertex, corners_[corner.next].vertex});
    corners_[corner.previous].next = corner.next;
    corners_[corner.next].previous = corner.previous;
    corner.is_clipped = true;
    --left_;
  }

  GridTriangle triangle_at(std::size_t i) const {
    return {corners_[corners_[i].previous].point, corners_[i].point, corners_[corners_[i].next].point};
  }

  bool is_ear(std::size_t i) const {
    const GridTriangle ear = triangle_at(i);
    return turn_of(ear[0], ear[1], ear[2]) > 0 && !is_blocked(ear, 0, tree_.size());
  }

  /// Whether the corner lies within the ear or its new side, or lies on its rim and has an edge that leads
  /// in.
  bool blocks(const Corner& corner, const GridTriangle& ear) const {
    if (corner.is_clipped) return false;
    const auto turns_to = [&](const GridPoint& point) {
      return std::array{turn_of(ear[0], ear[1], point), turn_of(ear[1], ear[2], point),
                        turn_of(ear[2], ear[0], point)};
    };
    const std::array own = turns_to(corner.point);
    if (std::ranges::min(own) < 0) return false;
    const auto leads_in = [&](std::size_t neighbour) {
      return std::ranges::equal(own, turns_to(corners_[neighbour].point),
                                [](std::int64_t here, std::int64_t there) { return here > 0 || there > 0; });
    };
    return (own[0] > 0 && own[1] > 0) || leads_in(corner.previous) || leads_in(corner.next);
  }

  bool is_blocked(const GridTriangle& ear, std::size_t first, std::size_t end) const {
    const std::size_t middle = std::midpoint(first, end);
    return first != end && boxes_[middle].touches(ear) &&
           (blocks(corners_[tree_[middle]], ear) || is_blocked(ear, first, middle) ||
            is_blocked(ear, middle + 1, end));
  }

  void build_tree(std::size_t first, std::size_t end) {
    if (first == end) return;
    const std::size_t middle = std::midpoint(first, end);
    GridBox& box = boxes_[middle];
    box.low = box.high = corners_[tree_[first]].point;
    for (std::size_t i = first; i < end; ++i) box.include(corners_[tree_[i]].point);
    const std::size_t axis = box.high[0] - box.low[0] > box.high[1] - box.low[1] ? 0 : 1;
    std::nth_element(
        tree_.data() + first, tree_.data() + middle, tree_.data() + end,
        [&](std::size_t a, std::size_t b) { return corners_[a].point[axis] < corners_[b].point[axis]; });
    build_tree(first, middle);
    build_tree(middle + 1, end);
  }

  std::vector<Triangle>& triangles_;
  std::vector<Corner> corners_;
  /// The corners' numbers. The middle of each range splits it, and `boxes_` has the range's bounds there.
  std::vector<std::size_t> tree_;
  std::vector<GridBox> boxes_;
  std::size_t left_;
  std::size_t round_ = 0;
};

/// The face as seen along the axis that is nearest to its normal, from the side where it runs anticlockwise.
std::vector<GridPoint> project_face(std::span<const Vec3<double>> vertices,
                                    std::span<const std::uint32_t> face, const Vec3<double>& normal) {
  std::array axes{&Vec3<double>::x, &Vec3<double>::y, &Vec3<double>::z};
  std::ranges::rotate(axes,
                      std::ranges::max_element(axes, {}, [&](auto axis) { return std::abs(normal.*axis); }));
  if (normal.*axes[0] < 0) std::swap(axes[1], axes[2]);
  const auto offset = [&](std::uint32_t vertex, std::size_t axis) {
    return vertices[vertex].*axes[axis] - vertices[face[0]].*axes[axis];
  };
  double reach = 0;
  for (const std::uint32_t vertex : face)
    reach = std::max({reach, std::abs(offset(vertex, 1)), std::abs(offset(vertex, 2))});
  const int exponent = 28 - std::ilogb(reach);
  std::vector<GridPoint> points;
  for (const std::uint32_t vertex : face)
    points.push_back({std::llround(std::ldexp(offset(vertex, 1), exponent)),
                      std::llround(std::ldexp(offset(vertex, 2), exponent))});
  return points;
}

}  // namespace

void triangulate(std::span<const Vec3<double>> vertices, std::span<const std::uint32_t> face,
                 std::vector<Triangle>& triangles) {
  const std::size_t size = face.size();
  if (size == 3) return triangles.push_back({face[0], face[1], face[2]});
  const auto at = [&](std::size_t i) { return face[i < size ? i : i - size]; };
  const auto area = [&](std::size_t a, std::size_t b, std::size_t c) {
    return cross(vertices[at(b)] - vertices[at(a)], vertices[at(c)] - vertices[at(a)]);
  };
  Vec3<double> normal{};
  for (std::size_t i = 1; i + 1 < size; ++i) normal += area(0, i, i + 1);
  const auto is_reversed = [&](std::size_t a, std::size_t b, std::size_t c) {
    return dot(area(a, b, c), normal) < 0;
  };

  // The fan spreads from a concave corner if there is one. It covers the face if no triangle is reversed.
  std::size_t apex = 0;
  while (apex < size && !is_reversed(apex + size - 1, apex, apex + 1)) ++apex;
  if (apex == size) apex = size == 4 ? 0 : size - 1;
  bool fan_covers = true;
  for (std::size_t i = apex + 1; i + 1 < apex + size; ++i) fan_covers &= !is_reversed(apex, i, i + 1);

  if (fan_covers || !std::isfinite(dot(normal, normal))) {
    for (std::size_t i = apex + 1; i + 1 < apex + size; ++i)
      triangles.push_back({at(apex), at(i), at(i + 1)});
  } else {
    EarClipper(project_face(vertices, face, normal), face, triangles).run();
  }
}

}  // namespace anywarp::io
