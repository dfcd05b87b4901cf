#pragma once

#include "collectives/tile.hpp"

namespace anywarp::collectives {

/// How the threads of a team find those that hold the same digit.
enum class Match : u8 {
  ballots,  ///< One ballot a bit. It needs teams that are warps.
  shared,   ///< Each sets its bit in a shared word for the digit.

};

/// Ranks a tile by a digit of each item, stably: first count, then scan the counts, then rank item by item.
/// Each team of 32 or 64 threads keeps a counter for every digit.
class BlockRank {
 public:
  /// A digit that this thread looks after, with the tile's items that have it and the rank of the first.
  struct Digit {
    Value<bool> exists;
    Value<u32> value;
    Value<u32> count;
    Value<u32> start;
  };

  /// The layout that the tile must have.
  static TileLayout layout(unsigned items);
  static std::size_t shared_bytes(unsigned block, unsigned warp_size, unsigned bits, Match match);

  /// `preferred` counts where the device allows it.
  BlockRank(unsigned bits, Match preferred);

  void count(const Value<u32>& digit) const;
  /// Follows the last `count`. It calls `on_counted` with each of this thread's digits as soon as the
  /// count is known, before `start` is.
  std::vector<Digit> scan(const std::function<void(const Digit&)>& on_counted = {}) const;
  /// Call once for each item, in order.
  Value<u32> rank(const Value<u32>& digit) const;

 private:
  void sync_team() const;

  unsigned bits_;
  unsigned radix_;
  unsigned team_;
  unsigned teams_;
  Match match_;
  Shared<u32> counters_;
  Span<u32> team_counters_;
  Span<u32> team_masks_;
};

}  // namespace anywarp::collectives
