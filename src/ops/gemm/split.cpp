// Splitting K, for products with too few tiles to fill the device. Pieces are added in a fixed order, so the
// bits are the same on every run.

#include <deque>

#include "ops/gemm/arguments.hpp"

namespace anywarp::ops {
namespace {

struct FinishPlan {
  /// The threads of a block that add up the pieces of the same sums, every so many each.
  u32 sharers;
  /// The neighbouring sums of a thread. If there are several, they lie in whole vectors.
  u32 run;
  /// Counts the sums of one piece.
  DType index;
  std::array<u8, 3> unused{};
};

void finish_kernel(const FinishPlan& plan, const Matrices& sums, const Output& output,
                   const Value<u32>& matrices, const Value<u32>& m, const Value<u32>& n,
                   const Value<u32>& pieces) {
  const u32 of_a_block = block_threads() / plan.sharers;
  const Value<u32> share = thread_id() / of_a_block;
  const Any number = (cast(block_id(), plan.index) * of_a_block + thread_id() % of_a_block) * plan.run;
  const Any line = number / n;
  const Any matrix = line / m;
  const Place first{matrix, line - matrix * m, number - line * n};
  const auto piece = [&](const Value<u32>& which) {
    return sums.memory.load_vector(sums.index({which * matrices + first.matrix, first.row, first.column}),
                                   plan.run);
  };
  std::deque<Var<Dynamic>> totals;
  while (totals.size() < plan.run) totals.emplace_back(cast(0, sums.memory.dtype()));
  when(matrix < matrices, [&] {
    std::ranges::copy(piece(share), totals.begin());
    for_range(share + plan.sharers, pieces, plan.sharers, [&](const Value<u32>& which) {
      const Pack more = piece(which);
      for (u32 i = 0; i < plan.run; ++i) totals[i] += more[i];
    });
  });
  for (u32 i = 0; i < plan.run && plan.sharers > 1; ++i) {
    const Shared<Dynamic> shares(sums.memory.dtype(), block_threads());
    shares[thread_id()] = totals[i];
    sync_block();
    for (u32 other = 1; other < plan.sharers; ++other)
      totals[i] += shares[thread_id() % of_a_block + other * of_a_block];
  }
  when(matrix < matrices && share == 0, [&] { output.store(Pack(totals.begin(), totals.end()), first); });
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
  const unsigned block = std::bit_floor(fit_block(call, 256));
  // Few sums are spread over more threads.
  const bool are_many = shape.size() >= std::size_t{4} * block * compute_units(call);
  const bool has_vectors = has_whole_vectors(sums, 2) && has_whole_vectors(to.c, 2) && shape[2] % 4 == 0;
  const FinishPlan plan{pieces > 16 && !are_many ? 16U : 1U, are_many && has_vectors ? 4U : 1U,
                        index_type(shape.size() + std::size_t{4} * block)};
  launch(call, {"gemm_finish", block, ceil_div(shape.size() / plan.run, block / plan.sharers)}, finish_kernel,
         Fixed<FinishPlan>{plan}, Stack{sums}, OutputArgument{to}, count(shape[0]), count(shape[1]),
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
