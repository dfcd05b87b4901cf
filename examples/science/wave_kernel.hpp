#pragma once

// One step of  p'' + 2 sigma p' = c^2 laplacian(p),  of second order in time and eighth in space.
// A block walks down a column of tiles. Neighbours in z stay in registers, and those in x and y come from a
// tile in shared memory. So a cell costs 16 bytes of traffic: two pressures and a speed read, and one
// written.

#include <anywarp/anywarp.hpp>

namespace science {

namespace aw = anywarp;

inline constexpr int reach = 4;
/// Of the second derivative, by distance.
inline constexpr std::array<double, reach + 1> stencil{-205.0 / 72, 8.0 / 5, -1.0 / 5, 8.0 / 315, -1.0 / 560};

/// A thread has four cells side by side, which it moves as one vector.
inline constexpr int tile_x = 64;
inline constexpr int tile_y = 16;
inline constexpr int tile_z = 64;

struct Cell {
  int x, y, z;
};

/// Planes are padded to whole tiles and framed with zeros, so the kernel tests no bounds.
struct Mesh {
  /// Of the whole domain, with its sponge.
  Cell cells;
  /// Cells at each face in which waves are damped.
  int sponge;

  /// It keeps rows on cache lines, and also serves as the right margin of the row above.
  static constexpr int left_margin = 32;
  int tiles_x() const { return (cells.x + tile_x - 1) / tile_x; }
  int tiles_y() const { return (cells.y + tile_y - 1) / tile_y; }
  std::int64_t pitch() const { return left_margin + tiles_x() * tile_x; }
  std::int64_t rows() const { return tiles_y() * tile_y + 2 * reach; }

  /// Sigma in units of speed / spacing. It grows as a square, and leaves 1% of a wave that goes in and out.
  aw::Value<float> damping(const aw::Value<int>& at, int size) const {
    if (sponge == 0) return 0;
    const auto depth = aw::cast<float>(max(sponge - min(at, size - 1 - at), 0));
    return depth * depth * (1.5 * std::log(100) / std::pow(sponge, 3));
  }
};

/// Turns the planes from `begin` to `end` of `other` from the step before `now` into the step after it.
/// `courant` is speed * time step / spacing. The arrays' first plane is plane `origin` of the domain.
inline void advance(const Mesh& mesh, aw::In<float> now, aw::Out<float> other, aw::In<float> courant,
                    aw::Value<int> origin, aw::Value<int> begin, aw::Value<int> end) {
  using Four = std::array<aw::Value<float>, 4>;
  const aw::Value<int> tile_column = 4 * aw::thread_id(aw::Axis::x);
  const aw::Value<int> tile_row = aw::thread_id(aw::Axis::y);
  const aw::Value<int> x = aw::block_id(aw::Axis::x) * tile_x + tile_column;
  const aw::Value<int> y = aw::block_id(aw::Axis::y) * tile_y + tile_row;
  const aw::Value<int> top = aw::block_id(aw::Axis::z) * tile_z + begin;
  const auto cell = [&](const aw::Value<int>& z, int dx = 0, int dy = 0) {
    return (z * mesh.rows() + y + reach) * mesh.pitch() + x + (Mesh::left_margin + dy * mesh.pitch() + dx);
  };

  constexpr int tile_pitch = tile_x + 2 * reach;
  const aw::Shared<float> tile{tile_pitch * (tile_y + 2 * reach)};
  const auto slot = [&](int dx, int dy) {
    return (tile_row + reach) * tile_pitch + tile_column + (reach + dy * tile_pitch + dx);
  };

  // column[reach] is the plane that is being worked on.
  std::array<std::array<aw::Var<float>, 4>, 2 * reach + 1> column;
  const auto push = [&](const Four& newest) {
    std::shift_left(column.begin(), column.end(), 1);
    std::ranges::copy(newest, column.back().begin());
  };
  for (int dz = -reach; dz < reach; ++dz) push(now.load_vector<4>(cell(top + dz)));
  Four side_damping;
  for (int i = 0; i < 4; ++i)
    side_damping[i] = mesh.damping(x + i, mesh.cells.x) + mesh.damping(y, mesh.cells.y);

  aw::for_range(top, min(top + tile_z, end), [&](auto z) {
    push(now.load_vector<4>(cell(z + reach)));
    const Four before = other.load_vector<4>(cell(z));
    const Four speed = courant.load_vector<4>(cell(z));

    const auto fetch = [&](int dx, int dy) {
      tile.store_vector(slot(dx, dy), now.load_vector<4>(cell(z, dx, dy)));
    };
    aw::when(tile_row < reach, [&] { fetch(0, -reach); });
    aw::when(tile_row >= tile_y - reach, [&] { fetch(0, reach); });
    aw::when(tile_column == 0, [&] { fetch(-reach, 0); });
    aw::when(tile_column == tile_x - 4, [&] { fetch(reach, 0); });
    tile.store_vector(slot(0, 0), column[reach]);
    aw::sync_block();

    const std::array<Four, 3> row{tile.load_vector<4>(slot(-4, 0)), tile.load_vector<4>(slot(0, 0)),
                                  tile.load_vector<4>(slot(4, 0))};
    const auto in_row = [&](int dx) { return row[(dx + 4) / 4][(dx + 4) % 4]; };
    Four laplacian;
    for (int i = 0; i < 4; ++i) laplacian[i] = 3 * stencil[0] * in_row(i);
    for (int d = 1; d <= reach; ++d) {
      const Four north = tile.load_vector<4>(slot(0, -d));
      const Four south = tile.load_vector<4>(slot(0, d));
      for (int i = 0; i < 4; ++i)
        laplacian[i] += stencil[d] * (in_row(i - d) + in_row(i + d) + north[i] + south[i] +
                                      column[reach - d][i] + column[reach + d][i]);
    }
    aw::sync_block();

    const auto depth_damping = mesh.damping(origin + z, mesh.cells.z);
    Four after;
    for (int i = 0; i < 4; ++i) {
      const auto loss = speed[i] * (side_damping[i] + depth_damping);
      after[i] = aw::fast::divide(2 * in_row(i) - (1 - loss) * before[i] + speed[i] * speed[i] * laplacian[i],
                                  1 + loss);
    }
    other.store_vector(cell(z), after);
  });
}

}  // namespace science
