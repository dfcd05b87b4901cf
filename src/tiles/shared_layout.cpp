#include "tiles/shared_layout.hpp"

namespace anywarp::tiles {

SharedLayout SharedLayout::padded(TileShape shape, DType type, bool column_major, u32 padding_bytes) {
  const u32 lines = column_major ? shape.columns : shape.rows;
  const u32 length = column_major ? shape.rows : shape.columns;
  return {type, column_major, lines, length, length + padding_bytes / static_cast<u32>(size_of(type)), false};
}

SharedLayout SharedLayout::swizzled(TileShape shape, DType type, bool column_major) {
  SharedLayout layout = padded(shape, type, column_major, 0);
  const u32 bytes = std::gcd(layout.length * layout.width(), 128U);
  layout.is_swizzled = bytes >= 32 && layout.lines % 8 == 0;
  if (layout.is_swizzled) layout.pitch = bytes / layout.width();
  return layout;
}

Value<u32> SharedLayout::index(const Value<u32>& line, const Value<u32>& along, u32 later_lines) const {
  if (!is_swizzled) return line * pitch + along + later_lines * pitch;
  const u32 vector = 16 / width();
  const u32 vectors = pitch / vector;
  const Value<u32> near = line + later_lines % 8;
  const Value<u32> exchanged = (along % pitch) ^ (near / (8 / vectors) % vectors * vector);
  const Value<u32> in_panel = near * pitch + exchanged;
  return (panels() == 1 ? in_panel : in_panel + along / pitch * panel_size()) + later_lines / 8 * 8 * pitch;
}

StagedTile StagedTile::transposed() const {
  StagedTile other = *this;
  other.layout.column_major = !layout.column_major;
  return other;
}

}  // namespace anywarp::tiles
