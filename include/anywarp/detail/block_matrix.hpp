#pragma once

#include <functional>
#include <optional>

#include "anywarp/dim3.hpp"
#include "anywarp/lang/element.hpp"

// The tile layer with its types erased. tiles.hpp documents the operations.

namespace anywarp {

/// Where an element lies.
struct Position {
  Value<std::int32_t> row;
  Value<std::int32_t> column;
};

namespace detail {

/// Takes one element of each of several matrices, and their position.
using ElementFunction = std::function<Value<Dynamic>(const Pack&, const Position&)>;
using ElementVisitor = std::function<void(const Pack&, const Position&)>;

/// A row, a column or the number of a matrix, with the line that gives it.
struct MatrixIndex {
  template <Operand X>
  MatrixIndex(const X& x, Origin location = std::source_location::current())
      : value(node_of(x)), where(location) {}

  /// In 32 bits, where a negative one lies beyond any matrix.
  Value<std::uint32_t> narrowed() const;

  Node value;
  Origin where;
};

/// A tile in shared memory, or an accumulator.
class BlockMatrix {
 public:
  using Several = std::vector<BlockMatrix>;

  explicit BlockMatrix(Node handle) : handle_(handle) {}
  static BlockMatrix accumulator(TileShape shape, const Value<Dynamic>& initial, const Origin& where);

  Node handle() const { return handle_; }
  TileShape shape() const;
  DType dtype() const;
  /// Of a tile.
  BlockMatrix transpose() const;

  // These are for accumulators. A function gets this one's element, and then those of the others.
  void add_product(const BlockMatrix& left, const BlockMatrix& right, const Several& scales,
                   const Origin& where) const;
  BlockMatrix map(const Several& others, const ElementFunction& function, const Origin& where) const;
  void update(const Several& others, const ElementFunction& function, const Origin& where) const;
  void for_each(const Several& others, const ElementVisitor& visit, const Origin& where) const;
  BlockMatrix reduce_rows(const std::function<Value<Dynamic>(const Pack&)>& combine,
                          const Origin& where) const;

 private:
  Node handle_;
};

/// A kernel's parameter that takes a matrix, or a stack of them.
class RawMatrix {
 public:
  using RowFunction = std::function<MatrixIndex(const Value<std::int32_t>&)>;

  static RawMatrix parameter(DType type, bool writable, bool tf32 = false);

  DType dtype() const;
  /// Axis 0 counts the matrices, 1 the rows and 2 the columns.
  Value<std::uint32_t> extent(std::size_t axis) const;
  RawMatrix at(const MatrixIndex& matrix) const;
  RawMatrix first_rows(const MatrixIndex& count) const;
  /// For a matrix whose tiles are read once, or by blocks that run together, and so need no room in a cache.
  RawMatrix read_once() const;

  Value<Dynamic> load(const MatrixIndex& row, const MatrixIndex& column) const;
  void store(const MatrixIndex& row, const MatrixIndex& column, const Value<Dynamic>& value) const;

  /// These two are for a matrix that the kernel does not write.
  BlockMatrix tile(const MatrixIndex& row, const MatrixIndex& column, TileShape shape) const;
  BlockMatrix gather(const RowFunction& row_of, const MatrixIndex& column, TileShape shape) const;
  /// The first source is an accumulator, and gives the shape.
  void store(const MatrixIndex& row, const MatrixIndex& column, const BlockMatrix::Several& sources,
             const ElementFunction& epilogue) const;

 private:
  RawMatrix(std::uint32_t storage, Node matrix, Node rows)
      : storage_(storage), matrix_(matrix), rows_(rows) {}

  std::uint32_t storage() const;

  std::uint32_t storage_;
  Node matrix_;
  Node rows_;
  bool is_read_once_ = false;
};

/// A pipeline is traced in three steps, so that Python can put its own code between them.
class PipelineTrace {
 public:
  /// Opens the loop, and the scope of its loads.
  PipelineTrace(const MatrixIndex& begin, const MatrixIndex& end, const MatrixIndex& step, unsigned stages);

  const Value<std::int32_t>& index() const { return index_; }
  /// Closes the scope of the loads, and gives the same tiles for the body.
  BlockMatrix::Several end_loads(const BlockMatrix::Several& tiles);
  void end() const;

 private:
  Origin where_;
  Value<std::int32_t> index_;
  std::uint32_t first_load_ = 0;
  std::uint32_t first_of_body_ = 0;
};

}  // namespace detail
}  // namespace anywarp
