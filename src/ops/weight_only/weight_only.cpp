// Only the left operand of a product can come from registers, so the kernel computes the transposed product.

#include "ops/weight_only/weight_only.hpp"

#include "anywarp/tiles.hpp"
#include "ops/gemm/problem.hpp"

namespace anywarp::ops {
namespace {

/// The outputs of a block, which is one warpgroup, and the step along K.
constexpr u32 weight_tile = 64;
constexpr u32 most_input_rows = 64;

void weight_only_kernel(u32 rows, const InMatrix<Dynamic>& x, const InMatrix<Dynamic>& weights,
                        const OutMatrix<Dynamic>& sums, const Value<u32>& steps_of_a_piece) {
  const Value<u32> first_output = block_id() * weight_tile;
  const Value<u32> piece = block_id(Axis::y);
  const Value<u32> length = steps_of_a_piece * weight_tile;

  Accumulator<float> sum(weight_tile, rows);
  Accumulator<float> widened(weight_tile, weight_tile);
  pipeline(
      piece * length, min((piece + 1) * length, weights.columns()), weight_tile,
      [&](const Value<u32>& k) {
        return std::tuple{weights.tile(first_output, k, {weight_tile, weight_tile}),
                          x.tile(0, k, {rows, weight_tile}).transpose()};
      },
      [&](SharedTile<Dynamic> narrow, SharedTile<Dynamic> inputs) {
        widened.update([](auto /*old*/, auto weight) { return weight; }, narrow);
        sum.add_product(widened, inputs);
      });
  sums.at(piece).store(first_output, 0, sum);
}

}  // namespace

bool suits_weight_only_product(const Capabilities& device, DType type, const Shape& shape) {
  return size_of(type) == 2 && device.matrices.has(type) && shape[0] <= most_input_rows &&
         shape[1] <= longest_side / 2;
}

RawView weight_only_product(const Call& call, const RawView& x, const RawView& weights) {
  constexpr std::size_t least_length = 512;
  const std::size_t rows = x.shape[0];
  const std::size_t outputs = weights.shape[0];
  const std::size_t depth = weights.shape[1];
  call.does({.flops = 2 * rows * outputs * depth, .type = x.dtype, .tensor_cores = true});
  call.moves(x, weights);

  const std::size_t tiles = ceil_div(outputs, weight_tile);
  const Split split = Split::of(
      depth, std::max<std::size_t>(std::min(2 * compute_units(call) / tiles, depth / least_length), 1));
  RawView sums = call.scratch(DType::f32, {split.pieces, rows, outputs});
  launch(call, {"weight_only_product", 128, {tiles, split.pieces}}, weight_only_kernel,
         Fixed<u32>{std::bit_ceil(std::max(static_cast<u32>(rows), 16U))}, InMatrixArgument{x},
         InMatrixArgument{weights}, OutMatrixArgument{sums.matrix_transpose()},
         Passed<u32>{static_cast<u32>(split.length / weight_tile)});
  return sums;
}

}  // namespace anywarp::ops
