// Splitting K, for products with too few tiles to fill the device. Pieces are added in a fixed order, so the
// bits are the same on every run.

#include "ops/axis/lines.hpp"
#include "ops/gemm/arguments.hpp"

namespace anywarp::ops {
namespace {

void finish_kernel(const Matrices& sums, const Output& output, const Value<u32>& matrices,
                   const Value<u32>& m, const Value<u32>& n, const Value<u32>& pieces) {
  const Value<u64> line = global_id() / n;
  const Value<u64> matrix = line / m;
  when(matrix < matrices, [&] {
    const Place at{matrix, line - matrix * m, global_id() - line * n};
    Var<Dynamic> total = sums.load(at);
    for_range(1U, pieces,
              [&](auto piece) { total += sums.load({piece * matrices + at.matrix, at.row, at.column}); });
    output.store(total, at);
  });
}

}  // namespace

Split choose_split(const Call& call, const Problem& problem, std::size_t blocks, std::size_t least_length,
                   std::size_t step) {
  if (problem.offsets) return Split::of(problem.k(), 1);
  std::size_t wanted = std::min(2 * compute_units(call) / blocks, problem.k() / least_length);
  if (const u32 limit = call.capabilities().loop_limit; limit != 0)
    wanted = std::max(wanted, ceil_div(problem.k() / step, limit / 2));
  return Split::of(problem.k(), std::max<std::size_t>(wanted, 1));
}

void finish_sums(const Call& call, const RawView& sums, const Destination& to) {
  const Shape& shape = to.c.shape;
  const auto count = [](std::size_t value) { return Passed<u32>{static_cast<u32>(value)}; };
  launch(call, each_element(call, "gemm_finish", shape.size()), finish_kernel, Stack{sums},
         OutputArgument{to}, count(shape[0]), count(shape[1]), count(shape[2]),
         count(sums.shape[0] / shape[0]));
}

void multiply_in_pieces(const Call& call, const Problem& problem, const Split& split,
                        const std::function<void(const Destination&)>& multiply) {
  constexpr std::size_t most_for_one_thread = 32;
  if (split.pieces == 1) return multiply(problem.to);
  const DType type = problem.to.sum;
  const auto scratch = [&](std::size_t pieces) {
    const RawView dense = call.scratch(type, {pieces * problem.matrices(), problem.m(), problem.n()});
    return restack(dense, {dense.shape[0], problem.m(), problem.n()},
                   {dense.strides[0], dense.strides[1], dense.strides[2]});
  };
  const RawView sums = scratch(split.pieces);
  multiply({sums, type});
  if (split.pieces <= most_for_one_thread) return finish_sums(call, sums, problem.to);
  const RawView totals = scratch(1);
  reduce_lines(call, {1, split.pieces, totals.size()}, {sums}, detail::make_monoid(Builtin::plus, {type}),
               {totals});
  finish_sums(call, totals, problem.to);
}

}  // namespace anywarp::ops
