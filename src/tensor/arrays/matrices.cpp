// Diagonal and triangular matrices, and the positions in triangles.

#include <algorithm>

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// The diagonal on which each element of a matrix lies.
Tensor diagonal_numbers(Stream& stream, std::size_t rows, std::size_t columns) {
  const Shape shape{rows, columns};
  return positions_along(stream, shape, 1) - positions_along(stream, shape, 0);
}

/// Likewise for a stack of matrices. A vector stands for each row of a square one.
Tensor diagonal_numbers(const char* name, const Tensor& x) {
  if (x.rank() == 0) reject("{}: expected an array with an axis", name);
  Stream stream = x.stream();
  return diagonal_numbers(stream, x.shape()[x.rank() == 1 ? 0 : x.rank() - 2], x.shape()[x.rank() - 1]);
}

/// The positions on one side of the line that runs just left of the diagonal `boundary`.
std::vector<Tensor> triangle_positions(Stream& stream, const Shape& shape, i64 boundary, bool is_upper) {
  const auto rows = static_cast<i64>(shape[0]);
  const auto columns = static_cast<i64>(shape[1]);
  std::size_t count = 0;
  for (i64 row = 0; row < rows && columns > 0; ++row) count += std::clamp<i64>(row + boundary, 0, columns);
  if (is_upper) count = shape.size() - count;
  if (count == 0) return {np::empty(stream, 0, DType::i64), np::empty(stream, 0, DType::i64)};

  const Tensor lower_lengths = np::clip(np::arange(stream, shape[0]) + boundary, 0, columns);
  const Tensor row_ends = np::cumsum(is_upper ? columns - lower_lengths : lower_lengths);
  const Tensor places = np::arange(stream, count);
  const Tensor row = positions_below(np::searchsorted(row_ends, places, np::SearchSide::right), shape[0]);
  const Tensor origins = is_upper ? row_ends - columns : row_ends - lower_lengths;
  return {row, positions_below(places - np::take(origins, row), shape[1])};
}

/// A diagonal that selects the same elements as `k`, and is small enough to compute with.
i64 bounded_diagonal(i64 k, const Shape& shape) {
  return std::clamp(k, -static_cast<i64>(shape[0]), static_cast<i64>(shape[1]));
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor eye(Stream& stream, std::size_t rows, std::size_t columns, i64 k, NumberType type) {
  return as_type(diagonal_numbers(stream, rows, columns) == k, type);
}

Tensor identity(Stream& stream, std::size_t order, NumberType type) {
  return eye(stream, order, order, 0, type);
}

Tensor tri(Stream& stream, std::size_t rows, std::size_t columns, i64 k, NumberType type) {
  return as_type(diagonal_numbers(stream, rows, columns) <= k, type);
}

Tensor tril(const Tensor& x, i64 k) { return np::where(diagonal_numbers("tril", x) <= k, x, false); }

Tensor triu(const Tensor& x, i64 k) { return np::where(diagonal_numbers("triu", x) >= k, x, false); }

Tensor diag(const Tensor& x, i64 k) {
  if (x.rank() == 2) return diagonal(x, k);
  if (x.rank() != 1) reject("diag: expected a vector or a matrix, but got shape {}", to_string(x.shape()));
  Stream stream = x.stream();
  const std::size_t order = x.size() + (k < 0 ? 0 - static_cast<u64>(k) : static_cast<u64>(k));
  Tensor matrix = zeros(stream, {order, order}, x.type());
  diagonal_view(matrix, k, 0, 1).assign(x);
  return matrix;
}

Tensor vander(const Tensor& x, std::size_t columns, bool increasing) {
  if (x.rank() != 1) reject("vander: expected a vector, but got shape {}", to_string(x.shape()));
  Stream stream = x.stream();
  const Tensor bases = expand_dims(as_type(x, result_type(x.type(), DType::i64)), 1);
  Tensor powers = cumprod(np::where(arange(stream, columns) == 0, 1, bases), 1);
  return increasing ? powers : np::copy(fliplr(powers));
}

std::vector<Tensor> tril_indices(Stream& stream, std::size_t rows, std::size_t columns, i64 k) {
  const Shape shape{rows, columns};
  return triangle_positions(stream, shape, bounded_diagonal(k, shape) + 1, false);
}

std::vector<Tensor> triu_indices(Stream& stream, std::size_t rows, std::size_t columns, i64 k) {
  const Shape shape{rows, columns};
  return triangle_positions(stream, shape, bounded_diagonal(k, shape), true);
}

}  // namespace np
}  // namespace anywarp
