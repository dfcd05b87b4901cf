#pragma once

#include "ir/program.hpp"

// Tile operations stay whole until the tile layer lowers them. Their operands:
//
//   tile               none. It names its storage, transposed if the immediate is 1.
//   accumulator        the value of all its elements, if it starts with one
//   load_tile          tile, matrix, row, column. The storage is the stack. The immediate is 1 if the cache
//                      need not keep the tile.
//   multiply_tiles     accumulator, left, right, and any scales of the rows and of the columns
//
// The next six are each the condition of a branch that follows at once. Passes thus know its body as a scope
// that may not run. The first stands in a counted loop, and its branch holds the loop's loads. The others'
// bodies run once for each element, and read `element_position` and `element`.
//
//   pipeline           index, begin, end, step. The immediate limits the stages.
//   gather_tile        tile, matrix, none, column. The body yields a row of the stack.
//   store_tile         accumulator, matrix, row, column, rows. The body yields what is stored.
//   map_elements       accumulator. The body yields its new element.
//   visit_elements     accumulator
//   reduce_rows        result, source. The body combines the two `element`s that have no operand.
//
//   element_position   none. The immediate is 0 for the row, and 1 for the column.
//   element            tile or accumulator
//   yield              value. The immediate is its type in the language.

namespace anywarp::ir {

constexpr bool opens_tile_region(Op op) {
  return op == Op::pipeline || op == Op::gather_tile || op == Op::store_tile || op == Op::map_elements ||
         op == Op::visit_elements || op == Op::reduce_rows;
}

/// The storage that a `tile` or an `accumulator` names.
inline const Storage& storage_of(const Program& program, Id handle) {
  return program.storages[program.code[handle].storage];
}

inline bool is_transposed(const Program& program, Id handle) { return program.code[handle].immediate != 0; }

inline TileShape shape_of(const Program& program, Id handle) {
  const TileShape shape = storage_of(program, handle).shape;
  return is_transposed(program, handle) ? TileShape{shape.columns, shape.rows} : shape;
}

/// The parameters that follow a matrix's buffer, by their distance from it. The origin and the three strides
/// count elements in 64 bits, and the three extents have 32.
struct MatrixParameters {
  static constexpr u32 origin = 1;
  static constexpr u32 strides = 2;
  static constexpr u32 extents = 5;
  static constexpr u32 end = 8;
};

/// For a matrix of windows, these words of 32 bits follow for each spatial axis. Its lines' stride is that of
/// the images.
struct WindowParameters {
  static constexpr u32 extent = 0;
  static constexpr u32 stride = 1;
  /// The number of windows, as the three words of a `tiles::Divisor`.
  static constexpr u32 outputs = 2;
  static constexpr u32 of_an_axis = 5;
};

/// Kernels count rows and columns in 32 bits, with room for a tile more.
inline constexpr std::size_t longest_side = 2'000'000'000;

}  // namespace anywarp::ir
