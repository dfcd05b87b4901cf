#pragma once

#include "anywarp/tiles.hpp"
#include "ops/gemm/problem.hpp"

// How a product is cut into tiles. One kernel takes them all, and the tile layer fits it to the device.

namespace anywarp::ops {

struct Tiling {
  ProductTile tile;
  Split split;
  ir::TileHints hints;
  unsigned min_blocks = 0;
  /// Whether TMA loads the operands. It takes ragged lines, which threads do not.
  bool by_tma = false;
  /// Whether an operand whose lines do not run along K is first copied, for wgmma.
  bool needs_lines_along_k = false;
  /// Whether operands of FP8 are first copied as halves, so that not every block converts them again.
  bool widens_float8 = false;
};

/// On Hopper, floats are multiplied by the tensor cores for doubles too.
inline bool sums_doubles(DType type, bool tf32) {
  return type == DType::f64 || (type == DType::f32 && !tf32);
}

/// Whether Hopper's warpgroups multiply this type.
bool takes_warpgroups(const Device& device, DType type, bool tf32);
ProductTile largest_tile_for_warpgroups(DType type, bool tf32);
/// Whether its lines are so short that TMA would spend more time on each than threads do.
bool is_too_shallow_for_tma(const Problem& problem);
Tiling tile_for_warpgroups(const Call& call, const Problem& problem);

/// For all other products: by warps on tensor cores, or else by threads.
ProductTile largest_tile_for_warps(const Device& device, DType type, bool tf32);
Tiling tile_for_warps(const Call& call, const Problem& problem);

bool multiplies_by_warpgroups(const Call& call, const Problem& problem);

}  // namespace anywarp::ops
