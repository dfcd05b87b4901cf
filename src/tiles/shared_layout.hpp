#pragma once

#include <numeric>

#include "tiles/memory.hpp"

namespace anywarp::tiles {

/// How a tile lies in shared memory: as lines, which are its rows or its columns. Indices count elements.
///
/// Without a swizzle, lines lie `pitch` apart. With one, they are cut into panels of `pitch` elements, and
/// one panel follows the other. Within a panel, the vectors of 16 bytes are exchanged as TMA and wgmma do it,
/// so that the same vector of eight lines lies in eight different banks.
struct SharedLayout {
  static SharedLayout padded(TileShape shape, DType type, bool column_major, u32 padding_bytes);
  /// It has no swizzle if the lines are not multiples of 32 bytes, or do not come in eights.
  static SharedLayout swizzled(TileShape shape, DType type, bool column_major);

  u32 width() const { return static_cast<u32>(size_of(type)); }
  u32 panels() const { return is_swizzled ? length / pitch : 1; }
  u32 panel_size() const { return lines * pitch; }
  /// The bytes at whose multiples it may start.
  u32 alignment() const { return is_swizzled ? 8 * pitch * width() : std::gcd(panel_size() * width(), 16U); }
  /// From one stage to the next.
  u32 size() const { return panels() * panel_size(); }
  /// Of an element in line `line + later_lines`. The compiler sees the second as a constant offset.
  Value<u32> index(const Value<u32>& line, const Value<u32>& along, u32 later_lines = 0) const;

  DType type;
  bool column_major;
  u32 lines;
  u32 length;
  u32 pitch;
  bool is_swizzled;
  /// Whether its floats were rounded on their way in.
  bool is_rounded_to_tf32 = false;
};

/// One stage of a tile in shared memory.
struct StagedTile {
  Value<u32> index(const Value<u32>& row, const Value<u32>& column) const {
    return first + (layout.column_major ? layout.index(column, row) : layout.index(row, column));
  }
  Any load(const Value<u32>& row, const Value<u32>& column) const { return memory.load(index(row, column)); }
  TileShape shape() const {
    return layout.column_major ? TileShape{layout.length, layout.lines}
                               : TileShape{layout.lines, layout.length};
  }
  StagedTile transposed() const;

  Memory memory;
  SharedLayout layout;
  Value<u32> first;
};

}  // namespace anywarp::tiles
