#pragma once

#include <vector>

#include "ir/program.hpp"

namespace anywarp::tiles {

/// How TMA sees a matrix: as lines, of which it moves boxes.
struct TensorMapPlan {
  /// The kernel parameter that holds the matrix's buffer.
  u32 parameter;
  DType type;
  bool column_major;
  bool rounds_to_tf32;
  u32 box_lines;
  u32 box_line_bytes;
  /// If it has a rank, the map is for the im2col mode.
  ir::Windows windows;

  friend bool operator==(const TensorMapPlan&, const TensorMapPlan&) = default;
};

inline constexpr u32 tensor_map_bytes = 128;

/// For numbers below 2^31, `n / value` is `(n + (n * multiplier >> 32)) >> shift`: see `Reciprocal`.
template <class T>
struct Divisor {
  T value;
  T multiplier;
  T shift;
};

/// The order in which persistent blocks take those of the grid: by z, then by bands of a few along x, and
/// within a band by y. A cluster counts as one block here.
template <class T>
struct Schedule {
  /// The grid as it was launched.
  std::array<T, 3> blocks;
  T total;
  Divisor<T> of_a_layer;
  Divisor<T> of_a_band;
  Divisor<T> band_height;
  Divisor<T> last_band_height;
};

/// What the launch of a kernel with producer warps must know. The kernel's own arguments are followed by the
/// words of its `Schedule`. Then come its tensor maps, or else a buffer in which each block has room for
/// them.
struct LaunchPlan {
  /// Of a grid of 1 to 2^31 blocks.
  Schedule<u32> schedule(Dim3 blocks) const;

  u32 cluster = 1;
  /// Zero for all the blocks along x.
  u32 band = 0;
  /// The blocks that the device runs at once.
  u32 resident_blocks = 0;
  std::vector<TensorMapPlan> tensor_maps;
  bool takes_encoded_maps = false;
};

}  // namespace anywarp::tiles
