// Convolutions of a few channels, such as a network's first. Neighbouring windows then overlap in short
// lines, which copy slowly into shared memory. So threads load them straight into the product's left operand,
// and the cache serves what they share.

#include "ops/conv/methods.hpp"
#include "ops/gemm/staged_operands.hpp"
#include "runtime/tile_launch.hpp"
#include "tiles/windows.hpp"

namespace anywarp::ops {
namespace {

struct FewChannelsPlan {
  ir::Windows windows;
  ProductTile tile;
  /// The tiles of pixels that a block takes in turn, with the same weights.
  u32 turns;
  ir::TileHints hints;
};

/// The images as words of two channels. They hold their padding, so every window lies inside them.
struct WordsArgument {
  const runtime::Unfolded& unfolded;

  struct Traced {
    detail::Region words;
    /// In words, of the images and then of each spatial axis.
    Pack strides;
    std::vector<tiles::Divisor<Value<u32>>> outputs;
  };

  void key(Hash& /*hash*/) const {}
  Traced declare() const {
    Traced traced{declare_buffer(DType::u32, false), strides().declare(), {}};
    const auto word = [] { return Passed<u32>{}.declare(); };
    while (traced.outputs.size() < unfolded.windows.rank) traced.outputs.push_back({word(), word(), word()});
    return traced;
  }
  void bind(Bindings& bindings) const {
    const RawView& images = unfolded.images;
    Reads{detail::dense_view(images.buffer, images.shape[0] * images.strides[0] / 4, 4, DType::u32)}.bind(
        bindings);
    strides().bind(bindings);
    for (const u32 outputs : std::span(unfolded.outputs).first(unfolded.windows.rank)) {
      const Reciprocal reciprocal(outputs);
      PassedScalars{DType::u32, {outputs, reciprocal.multiplier, reciprocal.shift}}.bind(bindings);
    }
  }
  PassedScalars strides() const {
    PassedScalars all{DType::u32, {}};
    for (u32 axis = 0; axis <= unfolded.windows.rank; ++axis)
      all.bits.push_back(unfolded.images.strides[axis] / 4);
    return all;
  }
};

/// The windows from `row` on. Those past the last repeat it.
Accumulator<Dynamic> load_windows(const FewChannelsPlan& plan, const WordsArgument::Traced& images,
                                  DType type, const Value<u32>& row, const Value<u32>& rows) {
  const ir::Windows& windows = plan.windows;
  Accumulator<u32> starts(plan.tile.rows, 1);
  starts.update([&](const Value<u32>& /*zero*/, const Position& at) {
    Value<u32> image = min(row + at.row, rows - 1);
    Value<u32> start = 0;
    for (u32 axis = windows.rank; axis-- > 0;) {
      Value<u32> output = image;
      image = tiles::divide(output, images.outputs[axis]);
      start = start + output * windows.axes.at(axis).stride * images.strides[axis + 1];
    }
    return start + image * images.strides[0];
  });
  Accumulator<Dynamic> left({plan.tile.rows, plan.tile.depth}, cast(0, type));
  left.update(
      [&](const Any& zero, const Value<u32>& start, const Position& at) {
        // Only the word within a vector depends on the lane. Written so, a compiler finds the rest constant.
        const Value<u32> vector = cast<u32>(at.column) / 8 % (windows.tap_pitch / 8);
        const Value<u32> in_vector = (cast<u32>(at.column) & 6U) / 2;
        Value<u32> tap = cast<u32>(at.column) / 8 / (windows.tap_pitch / 8);
        Value<u32> line = start;
        for (u32 axis = windows.rank; axis-- > 0;) {
          const ir::WindowAxis& window = windows.axes.at(axis);
          line = line + tap % window.size * window.dilation * images.strides[axis + 1];
          tap = tap / window.size;
        }
        const Value<u64> index = cast<u64>(line + in_vector) + min(vector, (windows.channels - 1) / 8) * 4;
        const Value<u32> kept = select(tap == 0 && vector * 4 + in_vector < windows.channels / 2, ~0U, 0U);
        const Pack both = lang::split_words(Pack{images.words.load(index)[0] & kept}, zero.dtype());
        return select(at.column % 2 == 0, both[0], both[1]);
      },
      starts);
  return left;
}

void few_channels_kernel(const FewChannelsPlan& plan, const WordsArgument::Traced& images,
                         const InMatrix<Dynamic>& weights, const OutMatrix<Dynamic>& c, const Output& output,
                         const StagedOperands& staged) {
  lang::Trace::current().program().tiles = plan.hints;
  const ProductTile& tile = plan.tile;
  const Value<u32> column = block_id(Axis::y) * tile.columns;
  const auto right = weights.tile(column, 0, {tile.columns, tile.depth}).transpose();
  const auto convolve = [&](const Value<u32>& row) {
    const Accumulator<Dynamic> left = load_windows(plan, images, weights.raw().dtype(), row, c.rows());
    Accumulator<Dynamic> sum({tile.rows, tile.columns}, 0.0F);
    sum.add_product(left, right);
    staged.store(c, {0, row, column}, sum, output);
  };
  const Value<u32> first = block_id() * (plan.turns * tile.rows);
  if (plan.turns == 1) return convolve(first);
  for_range(first, min(first + plan.turns * tile.rows, c.rows()), tile.rows, convolve);
}

}  // namespace

bool convolve_few_channels(const Call& call, const Problem& problem) {
  constexpr std::size_t longest_window = 256;
  constexpr std::size_t least_tiles_of_a_unit = 16;
  const Device& device = call.state.device;
  const MatrixTypes& matrices = call.capabilities().matrices;
  const bool by_warpgroups = takes_warpgroups(device, problem.type(), false);
  const bool has_mma_order =
      matrices.has(problem.type()) && (matrices.ptx_architecture != 0 || runtime::has_mma_order(device));
  if (size_of(problem.type()) != 2 || !has_mma_order || problem.k() > longest_window || problem.n() < 16)
    return false;

  const auto columns = static_cast<u32>(std::min<std::size_t>(round_up(problem.n(), 16), 64));
  const bool is_large = problem.m() >= 128 * least_tiles_of_a_unit * compute_units(call);
  const u32 rows = by_warpgroups && is_large ? 192 : 128;
  // In a large product, each warp that multiplies by itself has two fragments of rows.
  const u32 threads = is_large && !by_warpgroups ? rows : 2 * rows;
  const Tiling tiling{.tile = {rows, columns, static_cast<u32>(round_up(problem.k(), 16)), threads},
                      .split = Split::of(problem.k(), 1),
                      .hints = {.lone_stages = 2},
                      .by_tma = by_warpgroups};
  const FewChannelsPlan plan{problem.a.unfolded.value().windows, tiling.tile,
                             !by_warpgroups && is_large ? 8U : 1U, tiling.hints};
  const Dim3 blocks{ceil_div(problem.m(), std::size_t{plan.turns} * rows), ceil_div(problem.n(), columns)};
  launch(call, {"conv_few_channels", tiling.tile.threads, blocks}, few_channels_kernel,
         Fixed<FewChannelsPlan>{plan}, WordsArgument{problem.a.unfolded.value()},
         InMatrixArgument{problem.b.values}, OutMatrixArgument{problem.to.c}, OutputArgument{problem.to},
         StagedOperandsArgument(problem.to, tiling));
  return true;
}

}  // namespace anywarp::ops
