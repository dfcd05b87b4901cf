#include "ops/linalg/swaps.hpp"

#include "ops/linalg/team.hpp"

namespace anywarp::ops {
namespace {

Position pivot_of(const TracedMatrix& pivots, const Position& step, const Position& first_row) {
  return Position(pivots(0, step).real()) - first_row;
}

void swap_in_column(const Position& matrix, const Position& column, const TracedBatch& batch,
                    const TracedBatch& pivots, const Position& first_row) {
  for_range(0, pivots.first.columns, [&](const Position& j) {
    swap_entries(batch[matrix], j, pivot_of(pivots[matrix], j, first_row), column);
  });
}

/// Only the steps' own rows and their pivots' rows change. For each of those, this follows the swaps
/// backward, and stores the row in the first line of `moves`, and where its entries come from in the second.
void find_move(const Position& matrix, const Position& move, const TracedBatch& pivots,
               const TracedBatch& moves, const Position& first_row) {
  const Position steps = pivots.first.columns;
  const Position row = select(move < steps, move, pivot_of(pivots[matrix], max(move - steps, 0), first_row));
  Var<i32> source = row;
  for_range(0, cast<i32>(steps),
            [&](const Value<i32>& done) {
              const Value<i32> step = cast<i32>(steps) - 1 - done;
              const Value<i32> pivot = pivot_of(pivots[matrix], step, first_row);
              source = select(source == step, pivot, select(source == pivot, step, source));
            },
            {.unroll = true});
  moves[matrix].store(0, move, Entry({cast<i32>(row)}));
  moves[matrix].store(1, move, Entry({Any(source)}));
}

void lift_rows(const Position& matrix, const Position& move, const Position& column, const TracedBatch& batch,
               const TracedBatch& moves, const TracedBatch& lifted) {
  lifted[matrix].store(move, column, batch[matrix](moves[matrix](1, move).real(), column));
}

/// A row that is listed twice gets the same entries twice.
void lay_rows(const Position& matrix, const Position& move, const Position& column, const TracedBatch& batch,
              const TracedBatch& moves, const TracedBatch& lifted) {
  batch[matrix].store(moves[matrix](0, move).real(), column, lifted[matrix](move, column));
}

}  // namespace

void swap_entries(const TracedMatrix& a, const Position& row, const Position& other, const Position& column) {
  const Entry first = a(row, column);
  a.store(row, column, a(other, column));
  a.store(other, column, first);
}

void swap_rows(const Call& call, const RawView& a, const RawView& pivots, std::size_t first_row) {
  // In a column, each swap waits for the memory of the one before. That is hidden only among many columns.
  constexpr std::size_t most_steps_in_turn = 16;
  constexpr std::size_t columns_to_fill = 1 << 15;
  const std::size_t steps = columns_in(pivots);
  if (steps <= most_steps_in_turn || matrices_in(a) * columns_in(a) >= columns_to_fill ||
      call.runs_on_cores()) {
    return for_each_column(call, "swap_rows", matrices_in(a), columns_in(a), swap_in_column, updating(a),
                           reading(pivots), passed_count(first_row));
  }
  const RawView moves = batch_like(call, pivots, 2, 2 * steps);
  const RawView lifted = batch_like(call, a, 2 * steps, columns_in(a));
  for_each_column(call, "find_moves", matrices_in(a), 2 * steps, find_move, reading(pivots), updating(moves),
                  passed_count(first_row));
  for_each_entry(call, "lift_rows", lifted, lift_rows, updating(a), updating(moves), updating(lifted));
  for_each_entry(call, "lay_rows", lifted, lay_rows, updating(a), updating(moves), updating(lifted));
}

}  // namespace anywarp::ops
