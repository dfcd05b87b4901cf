#include "ops/gemm/register_tile.hpp"

namespace anywarp::ops {

RegisterShape RegisterShape::for_columns(const Capabilities& device, DType sum, std::size_t columns) {
  // AVX-512 has 32 registers of 16 floats. The registers of AVX2 and of NEON hold 16 warps of 8 floats.
  const u32 registers = (device.warp_size >= 16 ? 32 : 16) * 4 / static_cast<u32>(size_of(sum));
  const u32 widest = registers / 8;
  const std::size_t needed = ceil_div(columns, device.warp_size);
  // A narrower tile loads more for each product, which makes it some percent slower.
  const auto cost = [&](u32 vectors) { return round_up(needed, vectors) * (16 + widest - vectors); };
  u32 best = static_cast<u32>(std::min<std::size_t>(widest, needed));
  for (u32 vectors = best - 1; vectors >= 2; --vectors) {
    if (cost(vectors) < cost(best)) best = vectors;
  }
  // Each row takes a register for its address too.
  constexpr u32 most_rows = 8;
  return {std::min((registers - 1) / best - 1, most_rows), best, device.warp_size};
}

RegisterTile::RegisterTile(u32 rows, u32 vectors, DType sum) : rows_(rows), vectors_(vectors), sum_(sum) {
  // Unlike `fma`, this stays fast on a processor that has no such instruction.
  lang::Trace::current().program().fuse_multiply_add = true;
  sums_.reserve(std::size_t{rows} * vectors);
  while (sums_.size() < std::size_t{rows} * vectors) sums_.emplace_back(cast(0, sum));
}

void RegisterTile::add_outer_product(const Operand& of_row, const Operand& of_vector) {
  Pack columns;
  for (u32 vector = 0; vector < vectors_; ++vector) columns.push_back(cast(of_vector(vector), sum_));
  for (u32 row = 0; row < rows_; ++row) {
    const Any scalar = cast(of_row(row), sum_);
    for (u32 vector = 0; vector < vectors_; ++vector) at(row, vector) += scalar * columns[vector];
  }
}

void for_each_register_tile(const Value<u32>& count, u32 most_rows, const TileWork& work) {
  Var<u32> next = 0;
  while_loop([&] { return next < count; },
             [&] {
               const Value<u32> first = next;
               const Value<u32> left = count - first;
               // With fewer than two rows, each product would wait for the last one into the same sum.
               const Value<u32> rows = select(left + 1 >= most_rows, most_rows, select(left > 2, 4U, 2U));
               next = first + min(rows, left);
               work.before(first, next);
               for (const u32 height : {most_rows, 4U, 2U})
                 when(rows == height, [&] { work.body(first, height); });
               work.after(first, next);
             });
}

void for_lanes_below(bool is_ragged, const Any& column, const Any& end, const std::function<void()>& body) {
  if (!is_ragged) return body();
  when(column < end, body);
}

}  // namespace anywarp::ops
