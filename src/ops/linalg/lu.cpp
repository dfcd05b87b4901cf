// LU with partial pivoting, by Toledo's recursion: factor the left half of the columns, update the right half
// by a triangular solve and a product, and factor what remains of it.

#include "ops/linalg/linalg.hpp"
#include "ops/linalg/team.hpp"
#include "ops/linalg/update.hpp"

namespace anywarp::ops {
namespace {

void swap_entries(const TracedMatrix& a, const Position& row, const Position& other, const Position& column) {
  const Entry first = a(row, column);
  a.store(row, column, a(other, column));
  a.store(other, column, first);
}

/// The first row from `j` on with the largest entry in column `j`.
Position find_pivot(const Team& team, const TracedMatrix& a, const Position& j) {
  PackVar best({cast(-1, a.memory.dtype()), cast<i32>(j)});
  team.for_each(j, a.rows, [&](const Position& i) {
    best.set(detail::combine_builtin(Builtin::argmax, best.get(), {a(i, j).magnitude(), cast<i32>(i)}));
  });
  return team.reduce(best.get(), Builtin::argmax)[1];
}

/// The panel starts in row `first_row` of its matrix, from whose top the pivots count.
void factor_lu_panel(const Team& team, const TracedBatch& panels, const TracedBatch& pivots,
                     const Position& first_row) {
  const TracedMatrix a = panels[team.index];
  for_range(0, a.columns, [&](const Position& j) {
    const Position pivot_row = find_pivot(team, a, j);
    when(team.member == 0,
         [&] { pivots[team.index].store(0, j, Entry({cast<i32>(first_row + pivot_row)})); });
    team.sync();
    team.for_each(0, a.columns, [&](const Position& column) { swap_entries(a, j, pivot_row, column); });
    team.sync();

    const Entry pivot = a(j, j);
    when(pivot.magnitude() != 0,
         [&] { team.for_each(j + 1, a.rows, [&](const Position& i) { a.store(i, j, a(i, j) / pivot); }); });
    team.sync();
    team.for_each_across(j + 1, a.columns, [&](const Position& column) {
      team.subtract_down(a, j + 1, a.rows, column, [&](const Position& i) { return a(i, j); }, a(j, column));
    });
    team.sync();
  });
}

void swap_in_column(const Position& matrix, const Position& column, const TracedBatch& batch,
                    const TracedBatch& pivots, const Position& first_row) {
  for_range(0, pivots.first.columns, [&](const Position& j) {
    swap_entries(batch[matrix], j, Position(pivots[matrix](0, j).real()) - first_row, column);
  });
}

/// Repeats the swaps of some steps in other columns, which start in the row of the first step.
void swap_rows(const Call& call, const RawView& a, const RawView& pivots, std::size_t first_row) {
  for_each_column(call, "swap_rows", matrices_in(a), columns_in(a), swap_in_column, updating(a),
                  reading(pivots), passed_count(first_row));
}

void factor_lu_columns(const Call& call, const RawView& a, const RawView& pivots, std::size_t first_row) {
  if (is_panel(rows_in(a), columns_in(a))) {
    return for_each_team(call, "lu_panel", team_for_panel(call, rows_in(a), columns_in(a)), matrices_in(a),
                         factor_lu_panel, updating(a), updating(pivots), passed_count(first_row));
  }
  const std::size_t half = split_point(columns_in(a), panel_columns);
  const RawView left = columns_before(a, half);
  const RawView right = columns_from(a, half);
  factor_lu_columns(call, left, columns_before(pivots, half), first_row);
  swap_rows(call, right, columns_before(pivots, half), first_row);
  solve_triangular(call.stream, leading(a, half), {.unit = true}, rows_before(right, half));
  subtract_product(call, {rows_from(left, half)}, rows_before(right, half), trailing(a, half));
  factor_lu_columns(call, trailing(a, half), columns_from(pivots, half), first_row + half);
  swap_rows(call, rows_from(left, half), columns_from(pivots, half), first_row + half);
}

}  // namespace

void factor_lu(Stream& stream, const RawView& a, const RawView& pivots) {
  const Call call(stream, "lu");
  require_batch(call, "A", a, a);
  if (a.size() == 0) return;
  state_operations(call, a, 2.0 / 3 * std::pow(rows_in(a), 3));
  factor_lu_columns(call, a, pivots, 0);
}

void solve_lu(Stream& stream, const RawView& factors, const RawView& pivots, const RawView& b) {
  const Call call(stream, "solve");
  require_batch(call, "B", b, b);
  require_batch(call, "A", factors, b);
  if (b.size() == 0) return;
  state_operations(call, b, 2.0 * static_cast<double>(rows_in(b) * rows_in(b) * columns_in(b)));
  swap_rows(call, b, pivots, 0);
  solve_triangular(stream, factors, {.unit = true}, b);
  solve_triangular(stream, factors, {.upper = true}, b);
}

}  // namespace anywarp::ops
