#pragma once

#include "anywarp/tensor/core.hpp"

// New tensors, beyond those of core.hpp. Each function does what NumPy's of its name does, unless its comment
// says otherwise. The elements are computed from their positions, so they take no memory until they must.

namespace anywarp::np {

// With the shape of `x` and on its stream, and by default with its type.

Tensor empty_like(const Tensor& x, std::optional<NumberType> type = {});
Tensor zeros_like(const Tensor& x, std::optional<NumberType> type = {});
Tensor ones_like(const Tensor& x, std::optional<NumberType> type = {});
Tensor full_like(const Tensor& x, const TensorArg& value, std::optional<NumberType> type = {});

// Ranges.

/// The three are real numbers on the host. By default the type is `i64` if all are integers, and else `f64`.
Tensor arange(Stream& stream, const TensorArg& start, const TensorArg& stop, const TensorArg& step = 1,
              std::optional<NumberType> type = {});

struct SpacingOptions {
  /// Whether `stop` is the last element.
  bool endpoint = true;
  std::optional<NumberType> type{};
  /// Where the new axis goes, if the ends are tensors that have axes.
  int axis = 0;
};

Tensor linspace(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count = 50,
                const SpacingOptions& options = {});
/// The distance between neighbours in that `linspace`. It is NaN if there is no interval.
Tensor linspace_step(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count,
                     bool endpoint = true);
Tensor logspace(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count = 50,
                double base = 10, const SpacingOptions& options = {});
/// It rejects an end that is the number zero. A zero in a tensor gives NaNs.
Tensor geomspace(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count = 50,
                 const SpacingOptions& options = {});

// Matrices. The diagonal `k` lies above the main one if it is positive, and below if it is negative.

Tensor eye(Stream& stream, std::size_t rows, std::size_t columns, std::int64_t k = 0,
           NumberType type = DType::f64);
Tensor identity(Stream& stream, std::size_t order, NumberType type = DType::f64);
Tensor tri(Stream& stream, std::size_t rows, std::size_t columns, std::int64_t k = 0,
           NumberType type = DType::f64);
Tensor tril(const Tensor& x, std::int64_t k = 0);
Tensor triu(const Tensor& x, std::int64_t k = 0);
/// A matrix with this vector as a diagonal, or a view of a diagonal of this matrix.
Tensor diag(const Tensor& x, std::int64_t k = 0);
/// The powers of a vector's elements, from the highest to the 0th or the other way round.
Tensor vander(const Tensor& x, std::size_t columns, bool increasing = false);

/// Rows and columns. These do not wait, and nor does their use as an index.
std::vector<Tensor> tril_indices(Stream& stream, std::size_t rows, std::size_t columns, std::int64_t k = 0);
std::vector<Tensor> triu_indices(Stream& stream, std::size_t rows, std::size_t columns, std::int64_t k = 0);

// Grids.

struct GridOptions {
  /// NumPy's `indexing="xy"`: the first two axes change places.
  bool cartesian = true;
  /// Each result keeps a length of one along the axes of the others.
  bool sparse = false;
  /// Otherwise the results are views.
  bool copy = true;
};

std::vector<Tensor> meshgrid(const std::vector<Tensor>& coordinates, const GridOptions& options = {});
Tensor indices(Stream& stream, const Shape& shape, NumberType type = DType::i64);
/// NumPy's `indices` with `sparse=True`.
std::vector<Tensor> sparse_indices(Stream& stream, const Shape& shape, NumberType type = DType::i64);
/// NumPy's `ix_`: an index that takes the outer product of vectors of positions or of booleans.
std::vector<Tensor> outer_index(const std::vector<Tensor>& choices);

}  // namespace anywarp::np
