// Cholesky's factorisation by halves. It makes the upper factor, whose rows are dense in memory.

#include "ops/linalg/linalg.hpp"
#include "ops/linalg/team.hpp"
#include "ops/linalg/update.hpp"

namespace anywarp::ops {
namespace {

void factor_cholesky_matrix(const Team& team, const TracedMatrix& a) {
  for_range(0, a.rows, [&](const Position& j) {
    const Any square = a(j, j).real();
    const Any root = select(square > 0, sqrt(square), std::numeric_limits<float>::quiet_NaN());
    team.for_each(j + 1, a.columns, [&](const Position& column) { a.store(j, column, a(j, column) / root); });
    team.sync();
    when(team.member == 0, [&] { a.store(j, j, a.entry(root)); });
    // Members that run together update the same rows, at the price of some entries below the diagonal.
    for_range(j + 1, a.columns, team.shape.across, [&](const Position& start) {
      const Position column = start + team.column;
      const Position end = min(start + team.shape.across, a.rows);
      const auto factor = [&](const Position& i) { return conjugate(a(j, i)); };
      when(column < a.columns, [&] { team.subtract_down(a, j + 1, end, column, factor, a(j, column)); });
    });
    team.sync();
  });
}

void factor_cholesky_block(const Team& team, const TracedBatch& blocks) {
  team.in_shared_memory(blocks[team.index], [&](const TracedMatrix& a) { factor_cholesky_matrix(team, a); });
}

/// C = C - B^H B on and above the diagonal. Only small blocks on the diagonal are computed whole.
void subtract_gram_matrix(const Call& call, const RawView& b, const RawView& c) {
  constexpr std::size_t most_columns_at_once = 256;
  if (columns_in(c) <= most_columns_at_once) return subtract_product(call, adjoint_of(b), b, c);
  const std::size_t half = split_point(columns_in(c), most_columns_at_once / 2);
  const RawView left = columns_before(b, half);
  const RawView right = columns_from(b, half);
  subtract_gram_matrix(call, left, leading(c, half));
  subtract_product(call, adjoint_of(left), right, columns_from(rows_before(c, half), half));
  subtract_gram_matrix(call, right, trailing(c, half));
}

void factor_cholesky_halves(const Call& call, const RawView& a) {
  const std::size_t side = rows_in(a);
  if (is_panel(side, side)) {
    return for_each_team(call, "cholesky_block", team_for_panel(call, side, side), matrices_in(a),
                         factor_cholesky_block, updating(a));
  }
  const std::size_t half = split_point(side, 4 * panel_columns);
  const RawView beside = columns_from(rows_before(a, half), half);
  factor_cholesky_halves(call, leading(a, half));
  solve_triangular(call.stream, leading(a, half).matrix_transpose(), {.conjugated = true}, beside);
  subtract_gram_matrix(call, beside, trailing(a, half));
  factor_cholesky_halves(call, trailing(a, half));
}

}  // namespace

void factor_cholesky(Stream& stream, const RawView& a) {
  const Call call(stream, "cholesky");
  require_batch(call, "A", a, a);
  if (a.size() == 0) return;
  state_operations(call, a, std::pow(rows_in(a), 3) / 3);
  factor_cholesky_halves(call, a);
}

}  // namespace anywarp::ops
