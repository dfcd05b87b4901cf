#pragma once

#include <anywarp/io/mesh.hpp>
#include <cmath>
#include <functional>
#include <numbers>

// The scene of `make demo`: a knot on a round stage, among fluted columns.

namespace scene {

using Point = anywarp::Vec3<float>;

constexpr float turn = 2 * std::numbers::pi_v<float>;
constexpr float rope_radius = 0.36F;

inline Point unit(const Point& v) { return v * (1 / std::sqrt(dot(v, v))); }

/// The middle of the rope, for `t` from 0 to 1.
inline Point knot(float t) {
  const float ring = 1.5F + 0.7F * std::cos(3 * turn * t);
  return {ring * std::sin(2 * turn * t), 3.1F + ring * std::cos(2 * turn * t), 0.9F * std::sin(3 * turn * t)};
}

/// A surface that closes on itself along both of its parameters, which run from 0 to 1.
inline void add_surface(anywarp::io::Mesh& mesh, std::uint32_t rows, std::uint32_t columns,
                        const std::function<Point(float, float)>& surface) {
  const auto first = static_cast<std::uint32_t>(mesh.vertices.size());
  const auto at = [&](std::uint32_t row, std::uint32_t column) {
    return first + row % rows * columns + column % columns;
  };
  for (std::uint32_t row = 0; row < rows; ++row) {
    for (std::uint32_t column = 0; column < columns; ++column) {
      mesh.vertices.push_back(surface(static_cast<float>(row) / rows, static_cast<float>(column) / columns));
      mesh.triangles.push_back({at(row, column), at(row + 1, column), at(row + 1, column + 1)});
      mesh.triangles.push_back({at(row, column), at(row + 1, column + 1), at(row, column + 1)});
    }
  }
}

/// Turns an outline of radii and heights around an upright axis.
inline void add_lathe(anywarp::io::Mesh& mesh, const Point& foot,
                      const std::vector<std::array<float, 2>>& outline, float flutes) {
  add_surface(mesh, outline.size(), 144, [&](float along, float around) {
    const auto [radius, height] = outline[std::lround(along * static_cast<float>(outline.size()))];
    const float fluted =
        radius < 0.3F ? radius * (1 - 0.12F * std::abs(std::sin(flutes * turn * around / 2))) : radius;
    return foot + Point{fluted * std::cos(turn * around), height, fluted * std::sin(turn * around)};
  });
}

inline anywarp::io::Mesh make_scene() {
  anywarp::io::Mesh mesh;
  add_surface(mesh, 1200, 72, [](float along, float around) {
    const Point ahead = unit(knot(along + 1e-3F) - knot(along - 1e-3F));
    const Point side = unit(cross(ahead, Point{0, 0, 1}));
    const float radius = rope_radius * (0.72F + 0.28F * std::abs(std::sin(turn * (2 * around + 20 * along))));
    return knot(along) +
           (side * std::cos(turn * around) + cross(ahead, side) * std::sin(turn * around)) * radius;
  });
  add_lathe(mesh, {0, 0, 0},
            {{0, 0}, {6, 0}, {6, 0.25F}, {5.4F, 0.25F}, {5.4F, 0.5F}, {2.4F, 0.5F}, {2.4F, 0.9F}, {0, 0.9F}},
            0);
  for (int i = 0; i < 8; ++i) {
    const float angle = turn * (0.47F + 0.08F * static_cast<float>(i));
    add_lathe(mesh, {4.6F * std::cos(angle), 0.5F, 4.6F * std::sin(angle)},
              {{0, 0},
               {0.42F, 0},
               {0.42F, 0.2F},
               {0.29F, 0.26F},
               {0.24F, 3.2F},
               {0.38F, 3.3F},
               {0.38F, 3.45F},
               {0, 3.45F}},
              18);
  }
  return mesh;
}

}  // namespace scene
