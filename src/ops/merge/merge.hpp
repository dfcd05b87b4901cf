#pragma once

#include "ops/common/key_order.hpp"
#include "ops/common/tiling.hpp"
#include "ops/segmented/segments.hpp"

// For arguments that are checked already. A row is the bits of a key and then of its value.

namespace anywarp::ops {

Columns rows_of(const detail::Pairs& pairs);

/// Wide values would leave no room in a tile, so they move a few columns at a time, and every move orders the
/// keys alike. Calls `move(pick, to)` for each, where `pick` takes those columns from an input. The keys'
/// output is written last.
void for_each_move(
    const Call& call, std::size_t key_columns, const Columns& output,
    const std::function<void(const std::function<Columns(const Columns&)>&, const Columns&)>& move);

/// Sorts each segment stably. The input may be the output.
void merge_sort_segments(const Call& call, const Segments& segments, const Comparison& order,
                         const Columns& from, const Columns& to);

/// How a merge is cut into tiles.
struct MergeTuning {
  /// `tile` merges, and `first_tile`, a multiple of it, sorts.
  static MergeTuning choose(const Call& call, const Columns& rows);

  StagedTiling tile;
  StagedTiling first_tile;
  /// For a sequence of up to `most_ranked` of these, one launch merges all runs.
  StagedTiling small_tile;
  std::size_t most_ranked;
  /// Of the searches that cut it.
  unsigned ways;
  unsigned sort_min_blocks;
};

/// The part of a merge that one block does.
struct MergeTile {
  /// Output places `first` to `first + size` of a merge, whose path is at `path_begin` and `path_end` there.
  MergeTile(const Value<u64>& first, const Value<u32>& size, const Value<u64>& path_begin,
            const Value<u64>& path_end);

  /// `a` and `b` are the runs, and the merge goes to `output` from `output_begin` on.
  void merge(unsigned items, const Less& less, const Elements& a, const Value<u64>& a_begin,
             const Elements& b, const Value<u64>& b_begin, const Elements& output,
             const Value<u64>& output_begin) const;

  Value<u64> start;
  Value<u32> count;
  /// The rows of `a` before the tile, and in it.
  Value<u64> a_before;
  Value<u32> from_a;
};

}  // namespace anywarp::ops
