// Householder's QR. A team factors each panel, and blocks of reflectors reach the other columns by products.

#include "ops/linalg/linalg.hpp"
#include "ops/linalg/reflector.hpp"
#include "ops/linalg/update.hpp"

namespace anywarp::ops {
namespace {

/// A longer column is shared among teams, in pieces of this length.
constexpr std::size_t most_rows_of_team = 8192;
constexpr std::size_t most_reflectors_at_once = 128;

bool is_qr_panel(const RawView& a) {
  return rows_in(a) <= most_rows_of_team && is_panel(rows_in(a), columns_in(a));
}

void factor_qr_panel(const Team& team, const TracedBatch& panels, const TracedBatch& taus) {
  const TracedMatrix a = panels[team.index];
  for_range(0, taus.first.columns, [&](const Position& j) {
    const auto entry = [&](const Position& i) { return a(i, j); };
    const Entry head = entry(j);
    const Reflector reflector =
        Reflector::of(head, euclidean_norm(team, j + 1, a.rows, a.memory.dtype(), entry));
    team.sync();
    team.for_each(j + 1, a.rows, [&](const Position& i) { a.store(i, j, entry(i) / reflector.divisor); });
    when(team.member == 0, [&] {
      a.store(j, j, reflector.image);
      taus[team.index].store(0, j, reflector.tau);
    });
    team.sync();
    reflect_columns(team, a, j, conjugate(reflector.tau), a, j + 1);
  });
}

/// The rows that one team takes of a long column, below its first.
struct ColumnPiece {
  ColumnPiece(const Team& team, const TracedBatch& columns, const TracedBatch& summaries)
      : pieces(summaries.first.columns - 1),
        matrix(team.index / pieces),
        index(team.index - matrix * pieces),
        first(1 + index * i64{most_rows_of_team}),
        end(min(first + i64{most_rows_of_team}, columns.first.rows)) {}

  Position pieces;
  Position matrix;
  Position index;
  Position first;
  Position end;
};

/// A column's summary holds the norm of each piece, and then the column's first entry.
void summarise_piece(const Team& team, const TracedBatch& columns, const TracedBatch& summaries) {
  const ColumnPiece piece(team, columns, summaries);
  const TracedMatrix a = columns[piece.matrix];
  const Any norm = euclidean_norm(team, piece.first, piece.end, a.memory.dtype(),
                                  [&](const Position& i) { return a(i, 0); });
  when(team.member == 0, [&] {
    summaries[piece.matrix].store(0, piece.index, a.entry(norm));
    when(piece.index == 0, [&] { summaries[piece.matrix].store(0, piece.pieces, a(0, 0)); });
  });
}

void reflect_piece(const Team& team, const TracedBatch& columns, const TracedBatch& summaries,
                   const TracedBatch& taus) {
  const ColumnPiece piece(team, columns, summaries);
  const TracedMatrix a = columns[piece.matrix];
  const auto summary = [&](const Position& i) { return summaries[piece.matrix](0, i); };
  const Any tail_norm = euclidean_norm(team, 0, piece.pieces, a.memory.dtype(), summary);
  const Reflector reflector = Reflector::of(summary(piece.pieces), tail_norm);
  team.for_each(piece.first, piece.end,
                [&](const Position& i) { a.store(i, 0, a(i, 0) / reflector.divisor); });
  when(team.member == 0 && piece.index == 0, [&] {
    a.store(0, 0, reflector.image);
    taus[piece.matrix].store(0, 0, reflector.tau);
  });
}

void factor_long_column(const Call& call, const RawView& a, const RawView& taus) {
  const std::size_t pieces = ceil_div(rows_in(a) - 1, most_rows_of_team);
  const RawView summaries = batch_like(call, a, 1, pieces + 1);
  const TeamShape team = team_for_panel(call, most_rows_of_team, 1);
  const std::size_t teams = matrices_in(a) * pieces;
  for_each_team(call, "qr_norms", team, teams, summarise_piece, updating(a), updating(summaries));
  for_each_team(call, "qr_column", team, teams, reflect_piece, updating(a), updating(summaries),
                updating(taus));
}

/// Writes V with its ones and zeros, and U, whose columns are V's times their tau or its conjugate.
void unpack_reflector(const Position& matrix, const Position& row, const Position& column,
                      const TracedBatch& factors, const TracedBatch& taus, const TracedBatch& v,
                      const TracedBatch& u, const Value<u32>& adjoint) {
  const Entry stored = factors[matrix](row, column);
  const Entry entry = either(row > column, stored, stored.like(select(row == column, 1, 0)));
  const Entry tau = taus[matrix](0, column);
  v[matrix].store(row, column, entry);
  u[matrix].store(row, column, entry * either(adjoint != 0, tau, conjugate(tau)));
}

/// Multiplies C by the product of some reflectors, or by its adjoint. That gives C - V T^-1 U^H C, where T is
/// a unit triangle of U^H V. This form divides by no tau, which may be zero.
void reflect_by_products(const Call& call, const RawView& factors, const RawView& taus, bool adjoint,
                         const RawView& c) {
  const RawView v = batch_like(call, factors, rows_in(factors), columns_in(factors));
  const RawView u = batch_like(call, factors, rows_in(factors), columns_in(factors));
  for_each_entry(call, "qr_unpack", factors, unpack_reflector, updating(factors), updating(taus), updating(v),
                 updating(u), Passed<u32>{adjoint ? 1U : 0U});
  const RawView weights = product_of(call, adjoint_of(u), c);
  if (columns_in(v) > 1)
    solve_triangular(call.stream, product_of(call, adjoint_of(u), v), {.upper = !adjoint, .unit = true},
                     weights);
  subtract_product(call, {v}, weights, c);
}

void factor_qr_columns(const Call& call, RawView a, RawView taus) {
  while (!is_qr_panel(a)) {
    const std::size_t reflectors = columns_in(taus);
    if (columns_in(a) == 1) return factor_long_column(call, a, taus);
    const std::size_t first =
        std::min({split_point(columns_in(a), panel_columns), most_reflectors_at_once, reflectors});
    factor_qr_columns(call, columns_before(a, first), columns_before(taus, first));
    reflect_by_products(call, columns_before(a, first), columns_before(taus, first), true,
                        columns_from(a, first));
    if (first == reflectors) return;
    a = trailing(a, first);
    taus = columns_from(taus, first);
  }
  for_each_team(call, "qr_panel", team_for_panel(call, rows_in(a), columns_in(a)), matrices_in(a),
                factor_qr_panel, updating(a), updating(taus));
}

void write_identity(const Position& matrix, const Position& row, const Position& column,
                    const TracedBatch& q) {
  q[matrix].store(row, column, q.first.entry(select(row == column, 1, 0)));
}

/// The last reflector comes first, so that each leaves the columns before its own alone.
void form_q_panel(const Team& team, const TracedBatch& factors, const TracedBatch& taus,
                  const TracedBatch& q) {
  const Position count = taus.first.columns;
  for_range(0, count, [&](const Position& done) {
    const Position j = count - 1 - done;
    reflect_columns(team, factors[team.index], j, taus[team.index](0, j), q[team.index], j);
  });
}

/// Of applying reflectors to a matrix, each from its own row and column on.
double reflection_operations(const RawView& a, const RawView& taus) {
  const auto m = static_cast<double>(rows_in(a));
  const auto n = static_cast<double>(columns_in(a));
  const auto k = static_cast<double>(columns_in(taus));
  return 4 * m * n * k - 2 * (m + n) * k * k + 4 * k * k * k / 3;
}

}  // namespace

void factor_qr(Stream& stream, const RawView& a, const RawView& taus) {
  const Call call(stream, "qr");
  require_batch(call, "A", a, a);
  require_batch(call, "tau", taus, a);
  if (a.size() == 0) return;
  state_operations(call, a, reflection_operations(a, taus));
  factor_qr_columns(call, a, taus);
}

void form_q(Stream& stream, const RawView& factors, const RawView& taus, const RawView& q) {
  const Call call(stream, "form_q");
  require_batch(call, "Q", q, q);
  require_batch(call, "the reflectors", factors, q);
  require_batch(call, "tau", taus, q);
  if (q.size() == 0) return;
  state_operations(call, q, reflection_operations(q, taus));
  for_each_entry(call, "identity", q, write_identity, updating(q));
  if (taus.size() == 0) return;
  if (is_qr_panel(q)) {
    return for_each_team(call, "q_panel", team_for_panel(call, rows_in(q), columns_in(q)), matrices_in(q),
                         form_q_panel, updating(factors), updating(taus), updating(q));
  }
  for (std::size_t end = columns_in(taus); end != 0;) {
    const std::size_t first = (end - 1) / most_reflectors_at_once * most_reflectors_at_once;
    reflect_by_products(call, trailing(columns_before(factors, end), first), taus.slice(2, first, end), false,
                        trailing(q, first));
    end = first;
  }
}

}  // namespace anywarp::ops
