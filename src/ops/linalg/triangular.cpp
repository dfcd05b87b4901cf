// A triangular solve halves its triangle, with a product between the halves, until a thread can take each
// right-hand side by substitution.

#include "ops/linalg/linalg.hpp"
#include "ops/linalg/team.hpp"
#include "ops/linalg/update.hpp"

namespace anywarp::ops {
namespace {

constexpr std::size_t most_rows_to_substitute = 32;

/// Forward substitution, with a lower triangle.
void substitute(const Position& matrix, const Position& column, const TracedBatch& triangles,
                const TracedBatch& sides, const Value<u32>& unit, const Value<u32>& conjugated) {
  const TracedMatrix t = triangles[matrix];
  const TracedMatrix b = sides[matrix];
  const auto coefficient = [&](const Position& i, const Position& k) {
    const Entry stored = t(i, k);
    return stored.is_complex() ? either(conjugated != 0, conjugate(stored), stored) : stored;
  };
  for_range(0, t.rows, [&](const Position& i) {
    PackVar rest(b(i, column).parts);
    for_range(0, i, [&](const Position& k) {
      rest.set((Entry(rest.get()) - coefficient(i, k) * b(k, column)).parts);
    });
    when(unit == 0, [&] { rest.set((Entry(rest.get()) / coefficient(i, i)).parts); });
    b.store(i, column, Entry(rest.get()));
  });
}

void solve_by_halves(const Call& call, const RawView& t, Triangle triangle, const RawView& b) {
  if (rows_in(t) <= most_rows_to_substitute) {
    // Read backwards, an upper triangle is a lower one.
    const RawView lower = triangle.upper ? t.reverse(1).reverse(2) : t;
    const RawView sides = triangle.upper ? b.reverse(1) : b;
    return for_each_column(call, "substitute", matrices_in(b), columns_in(b), substitute, reading(lower),
                           updating(sides), Passed<u32>{triangle.unit ? 1U : 0U},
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
