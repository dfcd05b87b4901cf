#pragma once

#include <concepts>
#include <cstdint>

namespace anywarp {

enum class Axis : std::uint8_t { x, y, z };

/// The extent of a block or a grid. Axes that are left out are 1.
struct Dim3 {
  std::uint64_t x = 0;
  std::uint64_t y = 0;
  std::uint64_t z = 0;

  constexpr Dim3() = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  constexpr Dim3(X along_x, Y along_y = 1, Z along_z = 1)
      : x(static_cast<std::uint64_t>(along_x)),
        y(static_cast<std::uint64_t>(along_y)),
        z(static_cast<std::uint64_t>(along_z)) {}

  constexpr std::uint64_t operator[](Axis axis) const {
    if (axis == Axis::x) return x;
    return axis == Axis::y ? y : z;
  }
  constexpr std::uint64_t volume() const { return x * y * z; }
  friend constexpr bool operator==(const Dim3&, const Dim3&) = default;
};

/// The size of a tile of a matrix.
struct TileShape {
  std::uint32_t rows = 0;
  std::uint32_t columns = 0;

  friend constexpr bool operator==(const TileShape&, const TileShape&) = default;
};

}  // namespace anywarp
