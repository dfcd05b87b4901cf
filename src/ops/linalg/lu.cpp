// LU with partial pivoting, by Toledo's recursion: factor the left half of the columns, update the right half
// by a triangular solve and a product, and factor what remains of it.

#include "ops/linalg/linalg.hpp"
#include "ops/linalg/swaps.hpp"
#include "ops/linalg/team.hpp"
#include "ops/linalg/update.hpp"

namespace anywarp::ops {
namespace {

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

/// How a block holds a tall panel in its registers. Each thread has so many of its rows.
struct HeldPanel {
  u32 threads;
  u32 rows;
  u32 columns;
};

/// Nothing for a small matrix, for one too tall, and where a block is no faster than its memory.
std::optional<HeldPanel> held_panel_for(const Call& call, const RawView& a) {
  constexpr std::size_t bytes_of_thread = 384;
  constexpr std::size_t least_rows = 65;
  if (rows_in(a) < least_rows || call.runs_on_cores() || call.capabilities().warp_size == 1)
    return std::nullopt;
  const u32 threads = std::bit_floor(fit_block(call, rows_in(a) <= 384 ? 128 : 512));
  const std::size_t rows = 3 * std::bit_ceil(ceil_div(rows_in(a), 3 * threads));
  const std::size_t columns = std::min(bytes_of_thread / (rows * a.width), panel_columns);
  return columns >= 2 ? std::optional(HeldPanel{threads, static_cast<u32>(rows), static_cast<u32>(columns)})
                      : std::nullopt;
}

/// As `factor_lu_panel`, with the same bits. Rows change only their numbers until the end. After each step
/// the columns rotate through the registers, so that the next one is again the first.
void factor_held_panel(const Team& team, const HeldPanel& held, const TracedBatch& panels,
                       const TracedBatch& pivots, const Position& first_row) {
  const TracedMatrix a = panels[team.index];
  const Value<i32> height = a.rows;
  std::vector<Var<i32>> numbers;
  numbers.reserve(held.rows);
  PackVars entries(held.rows * held.columns, a.entry(0).parts);
  const auto entry = [&](u32 row, u32 column) -> PackVar& { return entries[row * held.columns + column]; };
  for (u32 row = 0; row < held.rows; ++row) {
    numbers.emplace_back(team.member + row * held.threads);
    for (u32 column = 0; column < held.columns; ++column)
      entry(row, column).set(a(min(numbers[row], height - 1), min(i64{column}, a.columns - 1)).parts);
  }

  const SharedPacks pivot_line(a.entry(0).parts, held.columns);
  for_range(0, cast<i32>(a.columns), [&](const Value<i32>& j) {
    Pack best{cast(-1, a.memory.dtype()), j};
    for (u32 row = 0; row < held.rows; ++row) {
      const Any magnitude =
          select(numbers[row] >= j && numbers[row] < height, Entry(entry(row, 0).get()).magnitude(), -1);
      best = detail::combine_builtin(Builtin::argmax, best, {magnitude, Any(numbers[row])});
    }
    const Value<i32> pivot_row = team.reduce(best, Builtin::argmax)[1];
    for (u32 row = 0; row < held.rows; ++row) {
      when(numbers[row] == pivot_row, [&] {
        for (u32 column = 0; column < held.columns; ++column)
          pivot_line.store(column, entry(row, column).get());
        pivots[team.index].store(0, j, Entry({cast<i32>(first_row + pivot_row)}));
      });
      numbers[row] = select(numbers[row] == pivot_row, j, select(numbers[row] == j, pivot_row, numbers[row]));
    }
    team.sync();

    const Entry pivot(pivot_line.load(0U));
    std::vector<Entry> factors;
    for (u32 row = 0; row < held.rows; ++row) {
      const Entry own(entry(row, 0).get());
      factors.push_back(either(numbers[row] > j && pivot.magnitude() != 0, own / pivot, own));
    }
    for (u32 column = 1; column < held.columns; ++column) {
      const Entry scale(pivot_line.load(column));
      for (u32 row = 0; row < held.rows; ++row) {
        const Entry own(entry(row, column).get());
        const Value<bool> changes = numbers[row] > j && j < static_cast<i32>(held.columns - column);
        entry(row, column - 1).set(either(changes, own - factors[row] * scale, own).parts);
      }
    }
    for (u32 row = 0; row < held.rows; ++row) entry(row, held.columns - 1).set(factors[row].parts);
  });

  for (u32 column = 0; column < held.columns; ++column) {
    const Position place = (a.columns + column) % held.columns;
    for (u32 row = 0; row < held.rows; ++row)
      when(numbers[row] < height && place < a.columns,
           [&] { a.store(numbers[row], place, Entry(entry(row, column).get())); });
  }
}

void factor_lu_columns(const Call& call, const RawView& a, const RawView& pivots, std::size_t first_row) {
  const std::optional<HeldPanel> held = held_panel_for(call, a);
  if (held && columns_in(a) <= held->columns) {
    return for_each_team(call, "lu_held_panel", {TeamShape::Kind::block, held->threads, 1}, matrices_in(a),
                         factor_held_panel, Fixed<HeldPanel>{*held}, updating(a), updating(pivots),
                         passed_count(first_row));
  }
  if (!held && is_panel(rows_in(a), columns_in(a))) {
    return for_each_team(call, "lu_panel", team_for_panel(call, rows_in(a), columns_in(a)), matrices_in(a),
                         factor_lu_panel, updating(a), updating(pivots), passed_count(first_row));
  }
  const std::size_t half = split_point(columns_in(a), held ? held->columns : panel_columns);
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
