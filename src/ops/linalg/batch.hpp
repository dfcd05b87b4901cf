#pragma once

#include "ops/linalg/entry.hpp"

// Views of shape (matrices, rows, columns), on the host and as the arguments of kernels.

namespace anywarp::ops {

inline std::size_t matrices_in(const RawView& batch) { return batch.shape[0]; }
inline std::size_t rows_in(const RawView& batch) { return batch.shape[1]; }
inline std::size_t columns_in(const RawView& batch) { return batch.shape[2]; }
inline bool holds_complex(const RawView& batch) { return batch.width != size_of(batch.dtype); }

inline RawView rows_before(const RawView& batch, std::size_t end) { return batch.slice(1, 0, end); }
inline RawView rows_from(const RawView& batch, std::size_t first) {
  return batch.slice(1, first, rows_in(batch));
}
inline RawView columns_before(const RawView& batch, std::size_t end) { return batch.slice(2, 0, end); }
inline RawView columns_from(const RawView& batch, std::size_t first) {
  return batch.slice(2, first, columns_in(batch));
}
/// What lies from row and column `first` on.
inline RawView trailing(const RawView& batch, std::size_t first) {
  return columns_from(rows_from(batch, first), first);
}
/// The first `count` rows and columns.
inline RawView leading(const RawView& batch, std::size_t count) {
  return columns_before(rows_before(batch, count), count);
}

/// Scratch for as many matrices as `model` has, of its type.
RawView batch_like(const Call& call, const RawView& model, std::size_t rows, std::size_t columns);

/// Throws unless a batch is on the call's device and has the type and the number of matrices of `model`.
void require_batch(const Call& call, std::string_view name, const RawView& batch, const RawView& model);

/// Tells the profiler of this many multiplications and additions of entries, for each matrix of a batch.
void state_operations(const Call& call, const RawView& batch, double operations);

using Position = Value<i64>;

/// One matrix of a batch, inside a kernel.
struct TracedMatrix {
  Entry operator()(const Position& row, const Position& column) const {
    return Entry(memory.load(origin + row * row_stride + column * column_stride));
  }
  void store(const Position& row, const Position& column, const Entry& entry) const {
    memory.store(origin + row * row_stride + column * column_stride, entry.parts);
  }
  /// A real number, as an entry of this matrix's type.
  Entry entry(const Any& number) const;

  detail::Region memory;
  Position origin;
  Position row_stride;
  Position column_stride;
  Position rows;
  Position columns;
};

struct TracedBatch {
  TracedMatrix operator[](const Position& index) const;

  TracedMatrix first;
  Position stride;
};

/// A batch as a kernel's argument. Only its type and its access are compiled in.
struct BatchArgument {
  enum class Access : u8 {
    /// It has any strides.
    read,
    /// Its rows are dense.
    update,
  };

  const RawView& view;
  Access access;

  void key(Hash& hash) const;
  TracedBatch declare() const;
  void bind(Bindings& bindings) const;
};

inline BatchArgument reading(const RawView& batch) { return {batch, BatchArgument::Access::read}; }
inline BatchArgument updating(const RawView& batch) { return {batch, BatchArgument::Access::update}; }
inline Passed<i64> passed_count(std::size_t count) { return {static_cast<i64>(count)}; }

}  // namespace anywarp::ops
