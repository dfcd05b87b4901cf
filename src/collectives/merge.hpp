#pragma once

#include "collectives/tile.hpp"

// Searching and merging. An order that is not consistent gives wrong results, but no access out of bounds.

namespace anywarp::collectives {

/// A strict weak order of elements.
using Less = std::function<Value<bool>(const Pack&, const Pack&)>;
using IndexTest = std::function<Value<bool>(const Any&)>;

/// The first index from `low` up to `high` for which `is_before` is false, or `high`. Each round cuts the
/// range in `ways` parts, a power of two. More than two shorten the wait for memory, and read more of it.
Any partition_point(const Any& low, const Any& high, const IndexTest& is_before, unsigned ways = 2);

/// A sorted range of some memory.
struct Run {
  std::function<Pack(const Any&)> load;
  Any begin;
  Any end;
};

/// How many of the first `count` elements of the stable merge of two runs come from `a`: the merge path of
/// Odeh, Green, Mwassi, Shmueli and Birk. With more than two `ways` it starts from a guess.
Any merge_path(const Run& a, const Run& b, const Any& count, const Less& less, unsigned ways = 2);

/// Two sorted runs side by side in shared memory.
struct Neighbours {
  Value<u32> begin;
  Value<u32> middle;
  Value<u32> end;
  /// They may begin and end among a thread's places, and the places outside keep their elements.
  bool in_segment = false;
};

/// What places `first` to `first + items` hold once the runs are merged. They must meet the runs. It reads
/// the place after them too.
std::vector<Pack> merge_items(const SharedPacks& staged, const Neighbours& runs, const Value<u32>& first,
                              unsigned items, const Less& less);

/// The segments into which a tile is cut.
struct TileSegments {
  /// Bit `i` is set if this thread's item `i` starts one.
  Value<u32> heads;
  /// The begin and the end of the segment that runs into a thread's items. Both lie at its first item if none
  /// does.
  std::function<std::pair<Value<u32>, Value<u32>>(const Value<u32>& thread)> crossing;
};

/// Sorts the first `count` places of `staged` stably, or each segment of them. It has `items` places a
/// thread, at most 31, and one more. An odd number spares bank conflicts. It begins and ends with a barrier.
void block_merge_sort(const SharedPacks& staged, unsigned items, const Value<u32>& count, const Less& less,
                      const std::optional<TileSegments>& segments = std::nullopt);

}  // namespace anywarp::collectives
