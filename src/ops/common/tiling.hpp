#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// How a kernel that folds elements cuts them into tiles.
struct Tiling {
  unsigned block;
  unsigned items;
  unsigned run;

  /// A thread holds about `bytes` of accumulated elements. The tiling does not
  /// depend on how the elements lie in memory, so neither do a float result's bits.
  static Tiling choose(const Call& call, const detail::Monoid& monoid, int block, int bytes);

  std::size_t size() const { return std::size_t{block} * items; }
  TileLayout layout() const { return {items, run, warp_size()}; }
};

/// A tile that lies in shared memory, with one place to spare. Each thread works on an odd number of
/// consecutive items, at most 31, which spares bank conflicts.
struct StagedTiling {
  unsigned block;
  unsigned items;

  /// The tuned shape, shrunk until it fits beside `more_per_thread` bytes.
  static StagedTiling choose(const Call& call, int block, int bytes, std::size_t element_bytes,
                             std::size_t more_per_thread = 0);

  std::size_t size() const { return std::size_t{block} * items; }
};

/// Consecutive tiles, shared out among blocks.
struct Runs {
  std::size_t blocks;
  /// The elements of a block, a whole number of tiles.
  std::size_t length;

  /// About `wanted_blocks` of them. There is always one.
  static Runs split(const Call& call, std::size_t count, std::size_t tile_size, std::size_t wanted_blocks);
};

/// Numbers the blocks in the order in which they start, so that one which waits for lower numbers waits only
/// for running blocks. `counter[0]` starts as zero.
Value<u32> take_ticket(const Out<Dynamic>& counter);

/// Calls `body` with the range of each tile in this block's run.
template <class Body>
void for_each_tile(const Value<u64>& count, const Value<u64>& run_length, unsigned tile_size, Body body) {
  const Value<u64> begin = block_id() * run_length;
  for_range(begin, min(begin + run_length, count), tile_size,
            [&](auto first) { body(TileRange{first, count}); });
}

/// Calls `body` with each element from `first` to `end`, in no order, spread over the grid. A thread loads
/// `rows` runs of `run` elements at a time.
void for_each_in_grid(const collectives::Sequence& source, const Value<u64>& first, const Value<u64>& end,
                      unsigned run, unsigned rows, const std::function<void(const Pack&)>& body);

}  // namespace anywarp::ops
