#pragma once

#include "ops/attention/attention.hpp"

namespace anywarp::ops {

/// What the kernel must know of a mask.
enum class MaskKind : u8 {
  none,
  /// It is the same for all queries, and a tile holds one row of it.
  by_key,
  whole_tiles,
  /// Threads load it from global memory, since shared memory is scarce.
  elements,
};

/// What is compiled into the kernel. It has no padding.
struct AttentionTiling {
  /// The queries of a block, and the keys of a round.
  u32 rows;
  u32 keys;
  /// The columns of the tiles of queries and keys, and of values and results.
  u32 depth;
  u32 width;
  u32 threads;
  MaskKind mask;
  bool is_causal;
  /// Whether a head is deeper than a tile, so that each round runs a pipeline of its own for the scores.
  bool is_deep;
  /// Whether the values of one round are weighed while the next round's softmax is computed.
  bool overlaps;
  /// Whether the queries stay in registers, which leaves shared memory to the keys and values.
  bool holds_queries;
  /// Whether blocks stay on their compute units, one on each.
  bool is_persistent;
  std::array<u8, 2> unused;
  ir::TileHints hints;
};

/// How the work is shared among blocks.
struct AttentionGrid {
  /// For a causal attention, a block may take a late tile of queries and then an early one, so that all
  /// blocks have as much to do.
  bool pairs_tiles;
  /// The keys are cut into pieces where there are too few blocks otherwise.
  std::size_t pieces;
  std::size_t keys_of_a_piece;
  Dim3 blocks;
};

AttentionTiling choose_attention_tiling(const Call& call, const Attention& attention);
AttentionGrid choose_attention_grid(const Call& call, const Attention& attention,
                                    const AttentionTiling& tiling);

/// `period` is the number of queries after which their positions start again, for a causal attention.
void attend_by_tiles(const Call& call, const Attention& attention, std::size_t period);

}  // namespace anywarp::ops
