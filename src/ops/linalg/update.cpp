// A complex product is one real product of the same cost. A and C are read as real matrices with twice the
// columns, and each entry of B becomes the 2 x 2 matrix that multiplies by it.

#include "ops/linalg/update.hpp"

#include "anywarp/gemm.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/linalg/team.hpp"

namespace anywarp::ops {
namespace {

/// Row 2k is B's row k, for the real parts of A. Row 2k + 1 is that times i, or times -i for a conjugated A.
void expand_entry(const Position& matrix, const Position& row, const Position& column, const TracedBatch& b,
                  const TracedBatch& expanded, const Value<u32>& conjugated) {
  const Entry entry = b[matrix](row, column);
  const Entry turned =
      either(conjugated != 0, Entry({entry.imag(), -entry.real()}), Entry({-entry.imag(), entry.real()}));
  expanded[matrix].store(2 * row, column, entry);
  expanded[matrix].store(2 * row + 1, column, turned);
}

RawView as_real_columns(RawView batch) {
  batch.shape = {matrices_in(batch), rows_in(batch), 2 * columns_in(batch)};
  batch.width /= 2;
  batch.strides[2] = static_cast<i64>(batch.width);
  return batch;
}

RawView with_dense_rows(const Call& call, const RawView& batch) {
  const bool dense = columns_in(batch) == 1 || std::cmp_equal(batch.strides[2], batch.width);
  return dense ? batch : make_contiguous(call, batch);
}

void update_by_gemm(const Call& call, const LeftOperand& a, const RawView& b, const RawView& c,
                    const GemmOptions& options) {
  if (c.size() == 0) return;
  if (!holds_complex(c)) return detail::gemm(call.stream, {{a.values}, {b}, c, options});
  const RawView expanded = batch_like(call, b, 2 * rows_in(b), columns_in(b));
  for_each_entry(call, "expand_complex", b, expand_entry, updating(b), updating(expanded),
                 Passed<u32>{a.conjugated ? 1U : 0U});
  const RawView left = as_real_columns(with_dense_rows(call, a.values));
  detail::gemm(call.stream, {{left}, {as_real_columns(expanded)}, as_real_columns(c), options});
}

}  // namespace

void subtract_product(const Call& call, const LeftOperand& a, const RawView& b, const RawView& c) {
  update_by_gemm(call, a, b, c, {.alpha = -1, .beta = 1});
}

RawView product_of(const Call& call, const LeftOperand& a, const RawView& b) {
  RawView c = batch_like(call, b, rows_in(a.values), columns_in(b));
  update_by_gemm(call, a, b, c, {});
  return c;
}

}  // namespace anywarp::ops
