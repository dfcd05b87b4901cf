// A matrix times a vector, which is bound by reading the matrix. A team of threads shares some rows, each
// member taking its own stretches of K, and they add up through shared memory.

#include "ops/gemm/arguments.hpp"

namespace anywarp::ops {
namespace {

struct Plan {
  u32 team;
  /// What a thread takes of the matrix in one round. One side lies along the inner axis.
  u32 rows;
  u32 length;
  /// Whether a side along the inner axis is one aligned vector, in the matrix and in the vector.
  u32 matrix_aligned;
  u32 vector_aligned;
};

/// `count` elements along the inner axis. Those past `last` repeat it.
Pack load_line(const Matrices& from, const Place& first, u32 count, bool aligned, const Value<u32>& last) {
  Place at = first;
  Value<u32>& along = from.inner == 1 ? at.row : at.column;
  const Value<u32> start = along;
  if (aligned) {
    along = min(start, last / count * count);
    return from.memory.load_vector(from.index(at), count);
  }
  Pack line;
  for (u32 i = 0; i < count; ++i) {
    along = min(start + i, last);
    line.push_back(from.load(at));
  }
  return line;
}

/// The sums of one round, for each of a thread's rows.
Pack multiply_round(const Plan& plan, const TracedFactor& a, const TracedFactor& x, const Place& at,
                    const Extents& sizes, DType sum) {
  const bool along_k = a.values.inner == 2;
  const auto row = [&](u32 i) { return min(at.row + i, sizes.m - 1); };
  std::vector<Pack> lines;
  for (u32 i = 0; i < (along_k ? plan.rows : plan.length); ++i) {
    lines.push_back(along_k ? load_line(a.values, {at.matrix, row(i), at.column}, plan.length,
                                        plan.matrix_aligned != 0, sizes.k - 1)
                            : load_line(a.values, {at.matrix, at.row, min(at.column + i, sizes.k - 1)},
                                        plan.rows, plan.matrix_aligned != 0, sizes.m - 1));
  }
  const Pack factors =
      load_line(x.values, {at.matrix, 0, at.column}, plan.length, plan.vector_aligned != 0, sizes.k - 1);
  const bool whole = along_k && plan.matrix_aligned != 0;
  Pack sums(plan.rows, cast(0, sum));
  for (u32 i = 0; i < plan.rows; ++i) {
    for (u32 j = 0; j < plan.length; ++j) {
      const Any more = fma(cast(along_k ? lines[i][j] : lines[j][i], sum), cast(factors[j], sum), sums[i]);
      sums[i] = whole ? more : select(at.column + j < sizes.k, more, sums[i]);
    }
    if (a.scales) sums[i] *= a.scale({at.matrix, row(i), at.column}) * x.scale({at.matrix, 0, at.column});
  }
  return sums;
}

void vector_kernel(Plan plan, const TracedFactor& a, const TracedFactor& x, const Output& output,
                   const Extents& sizes) {
  const u32 teams = block_threads() / plan.team;
  const u32 block_rows = teams * plan.rows;
  // Neighbouring threads read neighbouring memory.
  const bool along_k = a.values.inner == 2;
  const Value<u32> member = along_k ? thread_id() % plan.team : thread_id() / teams;
  const Value<u32> my_rows = (along_k ? thread_id() / plan.team : thread_id() % teams) * plan.rows;

  const Value<u32> row_blocks = (sizes.m + (block_rows - 1)) / block_rows;
  const Value<u32> first_row = block_id() % row_blocks * block_rows;
  const Value<u32> output_matrix = block_id() / row_blocks;
  const Value<u32> begin = output_matrix / sizes.matrices * sizes.length;

  const DType sum = output.alpha.dtype();
  PackVar sums(Pack(plan.rows, cast(0, sum)));
  const Place mine{output_matrix % sizes.matrices, first_row + my_rows, begin + member * plan.length};
  for_range(mine.column, min(begin + sizes.length, sizes.k), plan.team * plan.length, [&](auto k) {
    const Pack more = multiply_round(plan, a, x, {mine.matrix, mine.row, k}, sizes, sum);
    sums.set(detail::combine_builtin(Builtin::plus, sums.get(), more));
  });

  const u32 pitch = plan.team + 1;
  const Shared<Dynamic> parts(sum, std::size_t{block_rows} * pitch);
  const Pack own = sums.get();
  for (u32 i = 0; i < plan.rows; ++i) parts[(my_rows + i) * pitch + member] = own[i];
  sync_block();
  for_each_in_block(min(block_rows, sizes.m - first_row), [&](auto row) {
    Any total = parts[row * pitch];
    for (u32 i = 1; i < plan.team; ++i) total += parts[row * pitch + i];
    output.store({total}, {output_matrix, first_row + row, 0});
  });
}

}  // namespace

void gemm_by_vector(const Call& call, const Problem& problem) {
  constexpr u32 lines_in_flight = 4;
  const RawView& matrix = problem.a.values;
  const std::size_t inner = inner_axis(matrix);
  const bool aligned = has_whole_vectors(matrix, inner);
  const u32 run = aligned ? static_cast<u32>(16 / matrix.width) : inner == 2 ? 4 : 1;
  const unsigned block =
      std::bit_floor(fit_block(call, call.capabilities().shared_memory < 32 << 10 ? 128 : 256));
  const bool long_rows = problem.k() >= std::size_t{32} * run;
  const Plan plan{.team = inner == 2 ? (long_rows ? 32U : 2U) : block / 32,
                  .rows = inner == 2 ? lines_in_flight : run,
                  .length = inner == 2 ? run : lines_in_flight,
                  .matrix_aligned = aligned,
                  .vector_aligned = aligned && inner == 2 && has_whole_vectors(problem.b.values, 2)};

  const std::size_t blocks = problem.matrices() * ceil_div(problem.m(), block / plan.team * plan.rows);
  const std::size_t step = std::size_t{plan.team} * plan.length;
  const Split split = choose_split(call, problem, ceil_div(blocks, 2), 8 * step, step);
  multiply_in_pieces(call, problem, split, [&](const Destination& to) {
    launch(call, {"gemm_vector", block, require_blocks(call, blocks * split.pieces)}, vector_kernel,
           Fixed<Plan>{plan}, FactorArgument{problem.a}, FactorArgument{problem.b}, OutputArgument{to},
           ExtentsArgument{problem, split.length});
  });
}

}  // namespace anywarp::ops
