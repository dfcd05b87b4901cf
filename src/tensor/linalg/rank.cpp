// Ranks, pseudo-inverses and least squares, which follow from the singular values that count.

#include "tensor/linalg/matrices.hpp"

namespace anywarp::np::linalg {

using namespace tensor;

namespace {

/// Which of the singular values of `a` count.
Tensor above_relative_tolerance(const Tensor& a, const Tensor& s, const std::optional<TensorArg>& rtol) {
  const double by_default =
      epsilon_of(s.type()) * static_cast<double>(std::max(row_count(a), column_count(a)));
  const Tensor largest = s(ellipsis, Slice{0, 1});
  if (rtol && rtol->tensor() != nullptr) return s > largest * expand_dims(*rtol->tensor(), -1);
  return s > largest * rtol.value_or(by_default);
}

/// V times the reciprocals of the singular values that count.
Tensor scaled_right_vectors(const SvdResult& parts, const Tensor& counts) {
  return adjoint(parts.vh) * expand_dims(where(counts, 1 / parts.s, 0), -2);
}

}  // namespace

Tensor pinv(const Tensor& a, const std::optional<TensorArg>& rtol) {
  const SvdResult parts = svd(a, false);
  return matmul(scaled_right_vectors(parts, above_relative_tolerance(a, parts.s, rtol)), adjoint(parts.u));
}

Tensor matrix_rank(const Tensor& a, const std::optional<TensorArg>& rtol,
                   const std::optional<TensorArg>& tol) {
  if (rtol && tol) reject("matrix_rank: expected tol or rtol, but got both");
  if (a.rank() < 2) return astype(any(a != 0), DType::i64);
  const Tensor s = svdvals(a);
  if (!tol) return count_nonzero(above_relative_tolerance(a, s, rtol), -1);
  return count_nonzero(tol->tensor() != nullptr ? s > expand_dims(*tol->tensor(), -1) : s > *tol, -1);
}

LstsqResult lstsq(const Tensor& a, const Tensor& b, std::optional<double> rtol) {
  if (a.rank() != 2 || b.rank() < 1 || b.rank() > 2 || b.shape()[0] != a.shape()[0]) {
    refuse(Refusal::linear_algebra, "lstsq: expected shapes (M, N) and (M) or (M, K), but got {} and {}",
           to_string(a.shape()), to_string(b.shape()));
  }
  const NumberType type = result_type(factored_type("lstsq", a), factored_type("lstsq", b));
  const Tensor matrix = as_type(a, type);
  const Tensor sides = as_type(b.rank() == 1 ? expand_dims(b, -1) : b, type);
  // The singular values are found in double precision, so NumPy's default is that of doubles for any type.
  const double epsilon = epsilon_of(DType::f64);
  const double given = rtol.value_or(epsilon * static_cast<double>(std::max(row_count(a), column_count(a))));

  const SvdResult parts = svd(matrix, false);
  const Tensor counts = above_relative_tolerance(a, parts.s, given < 0 ? epsilon : given);
  const Tensor x = matmul(scaled_right_vectors(parts, counts), matmul(adjoint(parts.u), sides));
  const Tensor rank = astype(count_nonzero(counts), DType::i32);
  Stream stream = a.stream();
  const bool has_residuals = row_count(a) > column_count(a) && rank.item<std::size_t>() == column_count(a);
  return {b.rank() == 1 ? squeeze(x, -1) : x,
          has_residuals ? sum(square(abs(sides - matmul(matrix, x))), 0) : empty(stream, Shape{0}, type.part),
          rank, parts.s};
}

}  // namespace anywarp::np::linalg
