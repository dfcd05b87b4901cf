// A triangular solve halves its triangle, with a product between the halves, until a thread can take each
// right-hand side by substitution.

#include "ops/linalg/linalg.hpp"
#include "ops/linalg/team.hpp"
#include "ops/linalg/update.hpp"

namespace anywarp::ops {
namespace {

constexpr std::size_t most_rows_to_substitute = 32;

/// Forward substitution, with a lower triangle. It takes `rows` rows at a time, whose loads wait for no
/// store.
void substitute(const Position& matrix, const Position& column, const u32& rows, const TracedBatch& triangles,
                const TracedBatch& sides, const Value<u32>& unit, const Value<u32>& conjugated) {
  const TracedMatrix t = triangles[matrix];
  const TracedMatrix b = sides[matrix];
  const auto coefficient = [&](const Position& i, const Position& k) {
    const Entry stored = t(i, k);
    return stored.is_complex() ? either(conjugated != 0, conjugate(stored), stored) : stored;
  };
  for_range(0, t.rows, rows, [&](const Position& first) {
    const auto row = [&](u32 i) { return min(first + i, t.rows - 1); };
    PackVars rest(rows, t.entry(0).parts);
    for (u32 i = 0; i < rows; ++i) rest[i].set(b(row(i), column).parts);
    const auto subtract = [&](u32 from, const Position& k, const Entry& solved) {
      for (u32 i = from; i < rows; ++i)
        rest[i].set((Entry(rest[i].get()) - coefficient(row(i), k) * solved).parts);
    };
    for_range(0, first, rows, [&](const Position& earlier) {
      for (u32 k = 0; k < rows; ++k) subtract(0, earlier + k, b(earlier + k, column));
    });
    for (u32 k = 0; k < rows; ++k) {
      const Entry own(rest[k].get());
      rest[k].set(either(unit == 0, own / coefficient(row(k), row(k)), own).parts);
      subtract(k + 1, row(k), Entry(rest[k].get()));
    }
    for (u32 i = 0; i < rows; ++i)
      when(first + i < t.rows, [&] { b.store(first + i, column, Entry(rest[i].get())); });
  });
}

void solve_by_halves(const Call& call, const RawView& t, Triangle triangle, const RawView& b) {
  if (rows_in(t) <= most_rows_to_substitute) {
    // Read backwards, an upper triangle is a lower one.
    const RawView lower = triangle.upper ? t.reverse(1).reverse(2) : t;
    const RawView sides = triangle.upper ? b.reverse(1) : b;
    const u32 rows = rows_in(t) <= 4 || holds_complex(t) || call.runs_on_cores() ? 4 : 8;
    return for_each_column(call, "substitute", matrices_in(b), columns_in(b), substitute, Fixed<u32>{rows},
                           reading(lower), updating(sides), Passed<u32>{triangle.unit ? 1U : 0U},
                           Passed<u32>{triangle.conjugated ? 1U : 0U});
  }
  const std::size_t half = split_point(rows_in(t), most_rows_to_substitute);
  const RawView top = rows_before(b, half);
  const RawView bottom = rows_from(b, half);
  if (triangle.upper) {
    solve_by_halves(call, trailing(t, half), triangle, bottom);
    subtract_product(call, {columns_from(rows_before(t, half), half), triangle.conjugated}, bottom, top);
    solve_by_halves(call, leading(t, half), triangle, top);
  } else {
    solve_by_halves(call, leading(t, half), triangle, top);
    subtract_product(call, {columns_before(rows_from(t, half), half), triangle.conjugated}, top, bottom);
    solve_by_halves(call, trailing(t, half), triangle, bottom);
  }
}

}  // namespace

void solve_triangular(Stream& stream, const RawView& t, Triangle triangle, const RawView& b) {
  const Call call(stream, "solve_triangular");
  require_batch(call, "B", b, b);
  require_batch(call, "the triangle", t, b);
  if (b.size() == 0) return;
  state_operations(call, b, static_cast<double>(rows_in(t) * rows_in(t) * columns_in(b)));
  solve_by_halves(call, t, triangle, b);
}

}  // namespace anywarp::ops
