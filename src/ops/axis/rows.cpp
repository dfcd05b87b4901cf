// A block of one warp runs along a piece of a row, a vector at a time. The pieces depend on the row's length
// alone, so the grouping of floats depends neither on the number of cores nor on the strides.

#include "ops/axis/rows.hpp"

#include "anywarp/collectives.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/reduce/reduce.hpp"

namespace anywarp::ops {
namespace {

/// Shorter rows leave too many lanes idle, and get a lane each.
constexpr std::size_t shortest_row = 12;
constexpr std::size_t long_piece = 1 << 14;
/// A lane adds up so many floats in a piece, which bounds their rounding error.
constexpr std::size_t floats_in_a_lane = 128;

Thresholds::Sizes find_row_thresholds(const Call& call, DType /*type*/) {
  if (!call.runs_on_cores()) return {};
  return {shortest_row, floats_in_a_lane * call.capabilities().warp_size, long_piece};
}
const Thresholds axis_thresholds{"axis", find_row_thresholds};
const Thresholds reduce_thresholds{"reduce", find_row_thresholds};
const Thresholds scan_thresholds{"scan", find_row_thresholds};

/// Rows cut into pieces, as a kernel's argument. There is a block for each piece.
struct Pieces {
  /// One block's elements.
  struct Piece {
    Value<u64> first;
    Value<u32> count;
  };

  std::size_t per_row() const { return std::max<std::size_t>(ceil_div(rows.length, length), 1); }
  /// How the pieces' totals lie.
  Lines totals() const { return {rows.outer, per_row(), 1}; }
  std::size_t count() const { return rows.outer * per_row(); }
  Launch each(const Call& call, const char* name) const {
    return {name, call.capabilities().warp_size, count()};
  }

  void key(Hash& /*hash*/) const {}
  Piece declare() const {
    const auto [row_length, piece_length, pieces] =
        detail::unpack<std::array<Value<u64>, 3>>(sizes().declare());
    const Value<u32> row = block_id() / cast<u32>(pieces);
    const Value<u64> along = (block_id() - row * pieces) * piece_length;
    return {row * row_length + along, min(row_length - along, piece_length)};
  }
  void bind(Bindings& bindings) const { sizes().bind(bindings); }
  PassedScalars sizes() const { return {DType::u64, {rows.length, length, per_row()}}; }

  Lines rows;
  std::size_t length;
};
using Piece = Pieces::Piece;

/// This lane's element of the vector that starts `at` places into the piece, or the identity past its end.
Pack load_or_identity(const Piece& piece, const Value<u32>& at, const Elements& from, const Operator& op) {
  PackVar element(op.identity);
  when(at + thread_id() < piece.count,
       [&] { element.set(detail::convert_like(from.load(piece.first + at + thread_id()), op.identity)); });
  return element.get();
}

/// With `settles`, a total that is not the identity cannot change any more.
void reduce_rows_kernel(bool settles, const Piece& piece, const Elements& from, const Operator& op,
                        const Elements& totals) {
  constexpr unsigned vectors_in_a_round = 4;
  PackVar total(op.identity);
  Value<u32> in_rounds = 0;
  if (op.commutes) {  // Each lane then keeps its own total, and they meet only at the end.
    const unsigned round = vectors_in_a_round * block_size();
    in_rounds = piece.count / round * round;
    for_range(0U, in_rounds, round, [&](const Value<u32>& at) {
      const Value<u64> mine = piece.first + at + thread_id();
      std::vector<Pack> loaded;
      for (unsigned i = 0; i < vectors_in_a_round; ++i)
        loaded.push_back(detail::convert_like(from.load(mine + i * block_size()), op.identity));
      total.set(op.combine(total.get(), collectives::fold(loaded, op.combine)));
      if (settles) when(warp_any(total.get()[0] != op.identity[0]), break_loop);
    });
  }
  for_range(in_rounds, piece.count, block_size(), [&](const Value<u32>& at) {
    const Pack element = load_or_identity(piece, at, from, op);
    total.set(op.combine(total.get(), op.commutes ? element : detail::warp_reduce(element, op.combine)));
  });
  totals.store(block_id(),
               op.commutes ? detail::warp_reduce(total.get(), op.combine) : detail::shuffle(total.get(), 0));
}

void scan_rows_kernel(bool exclusive, const Piece& piece, const Elements& from, const Elements& to,
                      const Operator& op, const Elements& carries) {
  const Pack carry = carries.empty() ? Pack{} : carries.load(block_id());
  PackVar running(op.identity);
  for_range(0U, piece.count, block_size(), [&](const Value<u32>& at) {
    const Pack through = detail::warp_inclusive_scan(load_or_identity(piece, at, from, op), op.combine);
    const Pack within =
        exclusive ? detail::choose(lane_id() > 0, detail::shuffle(through, lane_id() - 1), op.identity)
                  : through;
    Pack result = op.combine(running.get(), within);
    // The carry joins last, so that small terms are not lost against it.
    if (!carry.empty()) result = op.combine(carry, result);
    when(at + thread_id() < piece.count, [&] { to.store(piece.first + at + thread_id(), result); });
    running.set(op.combine(running.get(), detail::shuffle(through, warp_size() - 1)));
  });
}

/// A piece's sum of 8- or 16-bit integers fits 32 bits, of which a vector holds twice as many as of 64.
bool sums_in_32_bits(const Columns& from, const detail::Monoid& monoid) {
  static_assert(long_piece <= 1 << 15);
  return monoid.builtin == Builtin::plus && from.size() == 1 && from[0].width <= 2 &&
         !is_float(from[0].dtype) && size_of(monoid.types[0]) == 8 && !is_float(monoid.types[0]);
}

void reduce_pieces(const Call& call, const Pieces& pieces, const Columns& from, const detail::Function* map,
                   const detail::Monoid& monoid, const Columns& totals) {
  const bool is_any_or_all = monoid.builtin != Builtin::none && monoid.types == detail::Types{DType::boolean};
  const bool is_narrow = map == nullptr && sums_in_32_bits(from, monoid);
  launch(call, pieces.each(call, "reduce_rows"), reduce_rows_kernel, Fixed<bool>{is_any_or_all}, pieces,
         MappedOperands{scalar_inputs(from), map},
         Folding{is_narrow ? detail::make_monoid(Builtin::plus, {DType::i32}) : monoid},
         scalar_outputs(totals));
}

}  // namespace

bool folds_by_rows(const Call& call, const Lines& lines) {
  const bool fits_a_grid = lines.outer <= call.capabilities().max_dispatch.x / 2;
  return call.runs_on_cores() && lines.inner == 1 && fits_a_grid &&
         (lines.outer == 1 || lines.length >= shortest_row);
}

void reduce_rows(const Call& call, const Lines& rows, const Columns& from, const detail::Function* map,
                 const detail::Monoid& monoid, const Columns& totals) {
  const bool rounds = !takes_any_order(monoid) && std::ranges::any_of(monoid.types, is_float);
  const Pieces pieces{rows, rounds ? floats_in_a_lane * call.capabilities().warp_size : long_piece};
  if (pieces.per_row() == 1) return reduce_pieces(call, pieces, from, map, monoid, totals);
  const Columns partial = scratch_for(call, monoid, pieces.count());
  reduce_pieces(call, pieces, from, map, monoid, partial);
  reduce_lines(call, pieces.totals(), partial, monoid, totals);
}

void scan_rows(const Call& call, ScanKind kind, const Lines& rows, const Columns& from, const Columns& to,
               const detail::Monoid& monoid, const detail::Function* map) {
  const Pieces pieces{rows, long_piece};
  Columns carries;
  if (pieces.per_row() > 1) {
    carries = scratch_for(call, monoid, pieces.count());
    reduce_pieces(call, pieces, from, map, monoid, carries);
    scan_lines(call, ScanKind::exclusive, pieces.totals(), carries, carries, monoid);
  }
  launch(call, pieces.each(call, "scan_rows"), scan_rows_kernel, Fixed<bool>{kind == ScanKind::exclusive},
         pieces, MappedOperands{scalar_inputs(from), map}, scalar_outputs(to), Folding{monoid},
         scalar_inputs(carries));
}

}  // namespace anywarp::ops
