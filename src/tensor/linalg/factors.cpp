// The factorisations that run on the device and give their factors.

#include "ops/linalg/linalg.hpp"
#include "tensor/linalg/matrices.hpp"

namespace anywarp::np::linalg {

using namespace tensor;

Tensor cholesky(const Tensor& a, bool upper) {
  require_square("cholesky", a);
  // The lower factor is the transpose of the upper factor of the transpose.
  const Tensor u = working_copy(upper ? a : matrix_transpose(a), factored_type("cholesky", a));
  Stream stream = u.stream();
  ops::factor_cholesky(stream, stacked(u).raw(true));
  refuse_if_any(isnan(diagonal(u)), "cholesky", "Matrix is not positive definite");
  return upper ? triu(u) : contiguous(tril(matrix_transpose(u)));
}

QrResult qr(const Tensor& a, QrMode mode) {
  require_matrices("qr", a);
  const std::size_t rows = row_count(a);
  const std::size_t reflectors = std::min(rows, column_count(a));
  const Tensor factors = working_copy(a, factored_type("qr", a));
  Stream stream = factors.stream();
  const Tensor taus = empty(stream, in_batch(batch_shape(a), {1, reflectors}), factors.type());
  ops::factor_qr(stream, stacked(factors).raw(true), stacked(taus).raw(true));
  if (mode == QrMode::raw) return {matrix_transpose(factors), squeeze(taus, -2)};

  const std::size_t kept = mode == QrMode::complete ? rows : reflectors;
  QrResult result;
  if (mode != QrMode::r) {
    result.q = empty(stream, in_batch(batch_shape(a), {rows, kept}), factors.type());
    ops::form_q(stream, stacked(factors).raw(), stacked(taus).raw(), stacked(result.q).raw(true));
  }
  result.r = triu(slice_along(factors, a.rank() - 2, {.stop = static_cast<i64>(kept)}));
  return result;
}

}  // namespace anywarp::np::linalg
