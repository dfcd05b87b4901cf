#pragma once

#include <memory>

#include "ops/gemm/arguments.hpp"

// The product by tiles, on every API. A pipeline brings slices of A and B into shared memory, and an
// `Arithmetic` multiplies them: each thread in its registers, or each warp with fragments.

namespace anywarp::ops {

/// How the rows or the columns of a tile are shared among threads or warps.
struct Side {
  u32 sharers;
  /// The lines that each has.
  u32 each;

  u32 lines() const { return sharers * each; }
};

struct TilePlan {
  Side rows;
  Side columns;
  /// The length of a slice along K. It divides 128.
  u32 depth;
  /// Whether K ends within a slice, whose rest must then be zeros.
  u32 ragged;
  u32 fragments;
  /// The `DType` that shared memory holds.
  u32 staged_type;
  /// Row tiles that neighbouring blocks take before they move to the next column, so that they share the
  /// cache.
  u32 band;

  DType staged() const { return static_cast<DType>(staged_type); }
};

/// How a slice of one factor lies in shared memory.
struct SliceLayout {
  /// `inner` is the factor's own inner axis.
  SliceLayout(const TilePlan& plan, u32 line_count, std::size_t inner);

  template <class Line, class K>
  auto index(const Line& line, const K& k) const {
    return line * (along_k ? pitch : 1) + k * (along_k ? 1 : pitch);
  }

  bool along_k;
  u32 pitch;
  u32 size;
};

struct Slice {
  Span<Dynamic> memory;
  SliceLayout layout;
};

/// Takes the sums from a row and a column of the tile on.
using StoreSums = std::function<void(const Value<u32>& row, const Value<u32>& column, const Pack& sums)>;

/// The sums of one tile.
class Arithmetic {
 public:
  virtual ~Arithmetic() = default;

  virtual void add_product(const Slice& a, const Slice& b) = 0;
  /// For scaled factors: adds the sums since the last call to the totals, times the scales of their row and
  /// column.
  virtual void promote(const Span<float>& row_scales, const Span<float>& column_scales) = 0;
  /// `vector` is the number of sums that one store of the output takes.
  virtual void finish(u32 vector, const StoreSums& store) = 0;
};

std::unique_ptr<Arithmetic> make_thread_arithmetic(const TilePlan& plan, bool scaled);
std::unique_ptr<Arithmetic> make_fragment_arithmetic(const TilePlan& plan, bool scaled);

/// Sums that each warp passes through shared memory at the end.
inline constexpr u32 exchange_pitch = fragment_size + 8;
inline constexpr u32 exchange_size = fragment_size * exchange_pitch;

/// The factors have whole vectors. `groups` is from `find_group_tiles`, or empty.
void tile_kernel(TilePlan plan, const TracedFactor& a, const TracedFactor& b, const Output& output,
                 const Extents& sizes, const std::optional<Matrices>& groups, const Value<u32>& row_tiles);

}  // namespace anywarp::ops
