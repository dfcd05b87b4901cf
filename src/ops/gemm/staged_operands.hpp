#pragma once

#include "ops/gemm/arguments.hpp"
#include "ops/gemm/tiling.hpp"

// Where a block has producers, they bring the operands of its epilogue into shared memory while it
// multiplies. Its own threads then wait for no load.

namespace anywarp::ops {

/// How an operand of the epilogue reaches a thread.
enum class Staging : u8 {
  none,  ///< The thread loads it from global memory.
  row,   ///< All its rows are the same, and a tile holds one.
  whole,
};

/// False if a tile of this shape is too large for the operands that should be staged.
bool leaves_room_for_operands(const Destination& to, TileShape shape);

struct StagedOperands {
  /// Loads the staged tiles, and stores what `output` makes of the sums. `c` is that of `output`.
  void store(const OutMatrix<Dynamic>& c, const Place& corner, const Accumulator<Dynamic>& sums,
             const Output& output) const;

  /// For each operand.
  std::vector<Staging> staging;
  /// For each that is staged.
  std::vector<detail::RawMatrix> matrices;
};

class StagedOperandsArgument {
 public:
  StagedOperandsArgument(const Destination& to, const Tiling& tiling);

  /// With two, the next block's tiles arrive during this one's epilogue.
  u32 stages() const;

  void key(Hash& hash) const { hash.add_all<Staging>(staging_); }
  StagedOperands declare() const;
  void bind(Bindings& bindings) const;

 private:
  std::vector<Staging> staging_;
  std::vector<RawView> views_;
  std::size_t bytes_ = 0;
};

}  // namespace anywarp::ops
