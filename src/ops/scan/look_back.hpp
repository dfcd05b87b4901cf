#pragma once

#include "ops/common/folding.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// Passes running totals from tile to tile within one launch, after Merrill and Garland's decoupled
/// look-back. A tile first publishes its own total, and later the total through itself. Its successors
/// combine the former back to the nearest of the latter, so none waits for a whole chain.
///
/// Each 32-bit word of a total shares a 64-bit word with its flag. So one relaxed load sees both, no fence is
/// needed, and a total of any width is whole when all its flags agree.
class LookBack {
 public:
  static bool works_on(const Capabilities& device);
  /// The 64-bit words that `tiles` need. They start as zeros, and the first is left for a ticket counter.
  static std::size_t state_words(const detail::Types& types, std::size_t tiles);

  /// A warp watches `rows` times as many tiles as it has lanes.
  LookBack(Out<Dynamic> state, const Operator& op, unsigned rows);

  /// One warp calls it with the tile's total, and gets the total of all tiles before.
  Pack exchange(const Value<u32>& tile, const Pack& total) const;

 private:
  enum Flag : u8 { empty, own_total, running_total };

  struct Entry {
    Value<u32> flag;
    Pack total;
  };

  /// What a warp knows of as many consecutive tiles as it has lanes.
  struct Row {
    Pack totals;
    /// The first lane whose total is needed, or the warp's size if none is.
    Value<u32> first_needed;
  };

  Span<Dynamic> words_of(const Value<u32>& tile) const;
  void publish(const Value<u32>& tile, Flag flag, const Pack& total) const;
  Entry peek(const Value<u32>& tile, const Value<u32>& distance) const;
  Pack fold(const std::vector<Row>& nearest_first) const;

  Out<Dynamic> state_;
  const Operator& op_;
  unsigned rows_;
  unsigned words_ = 0;
};

}  // namespace anywarp::ops
