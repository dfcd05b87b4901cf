// Splitting K, for products with too few tiles to fill the device. Pieces are added in a fixed order, so the
// bits are the same on every run.

#include "ops/gemm/arguments.hpp"

namespace anywarp::ops {
namespace {

/// `sharers` threads of a block add up the pieces of each sum, every so many each.
void finish_kernel(u32 sharers, const Matrices& sums, const Output& output, const Value<u32>& matrices,
                   const Value<u32>& m, const Value<u32>& n, const Value<u32>& pieces) {
  const u32 of_a_block = block_threads() / sharers;
  const Value<u32> share = thread_id() / of_a_block;
  const Value<u64> number = cast<u64>(block_id()) * of_a_block + thread_id() % of_a_block;
  const Value<u64> line = number / n;
  const Value<u64> matrix = line / m;
  const Place at{matrix, line - matrix * m, number - line * n};
  const auto piece = [&](const Value<u32>& which) {
    return sums.load({which * matrices + at.matrix, at.row, at.column});
  };
  Var<Dynamic> total = cast(0, sums.memory.dtype());
  when(matrix < matrices, [&] {
    total = piece(share);
    for_range(share + sharers, pieces, sharers, [&](auto which) { total += piece(which); });
  });
  if (sharers > 1) {
    const Shared<Dynamic> shares(total.dtype(), block_threads());
    shares[thread_id()] = total;
    sync_block();
    for (u32 i = 1; i < sharers; ++i) total += shares[thread_id() % of_a_block + i * of_a_block];
  }
  when(matrix < matrices && share == 0, [&] { output.store(total, at); });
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
  const std::size_t pieces = sums.shape[0] / shape[0];
  const u32 sharers = pieces > 16 ? 16 : 1;
  const unsigned block = std::bit_floor(fit_block(call, 256));
  launch(call, {"gemm_finish", block, ceil_div(shape.size(), block / sharers)}, finish_kernel,
         Fixed<u32>{sharers}, Stack{sums}, OutputArgument{to}, count(shape[0]), count(shape[1]),
         count(shape[2]), count(pieces));
}

void multiply_in_pieces(const Call& call, const Problem& problem, const Split& split,
                        const std::function<void(const Destination&)>& multiply) {
  if (split.pieces == 1) return multiply(problem.to);
  const RawView dense =
      call.scratch(problem.to.sum, {split.pieces * problem.matrices(), problem.m(), problem.n()});
  const RawView sums = restack(dense, {dense.shape[0], problem.m(), problem.n()},
                               {dense.strides[0], dense.strides[1], dense.strides[2]});
  multiply({sums, problem.to.sum});
  finish_sums(call, sums, problem.to);
}

}  // namespace anywarp::ops
