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
};

/// Whether Hopper's warpgroups multiply this type.
bool takes_warpgroups(const Device& device, DType type, bool tf32);
ProductTile largest_tile_for_warpgroups(DType type);
Tiling tile_for_warpgroups(const Call& call, const Problem& problem);

/// For all other products: by warps on tensor cores, or else by threads.
ProductTile largest_tile_for_warps(const Device& device, DType type, bool tf32);
Tiling tile_for_warps(const Call& call, const Problem& problem);

void gemm_by_tiles(const Call& call, const Problem& problem, const Tiling& tiling);

}  // namespace anywarp::ops
