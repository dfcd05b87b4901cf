#pragma once

#include "ir/tiles.hpp"
#include "lang/trace.hpp"

namespace anywarp::tiles {

using detail::Node;
using detail::Origin;
using detail::Pack;
using ir::Id;
using ir::Op;
using lang::Any;
using lang::Trace;

/// A row and a column. They have no sign here, so that one comparison finds what lies before a matrix and
/// after it.
struct Point {
  Value<u32> row;
  Value<u32> column;
};

inline Id next_id() { return static_cast<Id>(Trace::current().program().code.size()); }

inline Origin origin_of(const ir::Instruction& instruction) { return {instruction.file, instruction.line}; }

/// As `when`, with no branch for a condition that always holds.
template <class Body>
void only_if(const Value<bool>& condition, Body body) {
  if (Trace::current().builder().constant_bits(condition.node().id) == 1) return body();
  when(condition, body);
}

/// A global or shared array that the tile layer accesses with no guards. Indices count elements.
class Memory {
 public:
  Memory(u32 storage, DType type, const Origin& where) : storage_(storage), type_(type), where_(where) {}
  /// A new array, in which narrow integers are packed too.
  static Memory shared(DType type, u32 count, const Origin& where, u32 alignment = 16);

  u32 storage() const { return storage_; }
  DType type() const { return type_; }
  u32 width() const { return static_cast<u32>(size_of(type_)); }
  /// Makes a shared array hold at least `count`.
  void reserve(u32 count) const;

  Any load(const Any& index) const;
  void store(const Any& index, const Any& value) const;
  /// These move a power of two of elements, whose address is a multiple of their size or of 16 bytes.
  Pack load_vector(const Any& index, u32 count) const;
  void store_vector(const Any& index, std::span<const Any> values) const;
  Pack load_words(const Any& index, u32 words) const;
  void store_words(const Any& index, std::span<const Any> words) const;
  /// For inline PTX: 32 bits in shared memory, and 64 in global memory.
  Any address(const Any& index = 0) const;

 private:
  bool is_shared() const;
  detail::Place place(const Any& index) const;

  u32 storage_;
  DType type_;
  Origin where_;
};

/// One matrix of a stack in global memory.
class GlobalMatrix {
 public:
  GlobalMatrix(u32 storage, const Value<u32>& matrix, const Origin& where);

  /// Axis 0 counts the matrices, 1 the rows and 2 the columns.
  Value<u32> extent(u32 axis) const;
  Value<u64> stride(u32 axis) const;
  Value<u64> origin() const;
  /// False where an element is zero and lies in no memory.
  Value<bool> contains(const Value<u32>& row, const Value<u32>& column) const;
  Value<u64> index(const Value<u32>& row, const Value<u32>& column) const;
  /// How many elements from this one on lie side by side in memory, at least. Nothing if no vector of 16
  /// bytes is cut short.
  std::optional<Value<u32>> rest_of_line(const Value<u32>& row, const Value<u32>& column) const;

  const ir::Windows& windows() const;
  bool has_windows() const { return windows().rank != 0; }
  /// One of those that follow the buffer.
  Any parameter(u32 distance, DType type) const;

  const Memory memory;
  /// As the launch told them. While a kernel is first traced, none holds.
  const ir::MatrixFacts facts;
  const Value<u32> number;
};

ir::MatrixFacts facts_of(const ir::Program& program, u32 storage);

}  // namespace anywarp::tiles
