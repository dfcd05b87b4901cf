// The product by tiles, on every device.

#include <numeric>

#include "ops/gemm/arguments.hpp"
#include "ops/gemm/staged_operands.hpp"
#include "tiles/windows.hpp"

namespace anywarp::ops {
namespace {

using Tile = SharedTile<Dynamic>;

/// A or B, with K along its rows' length.
struct TiledOperand {
  /// One for every `lines_of_a_scale` lines of a tile, as a column.
  Tile load_scales(const Value<u32>& first, u32 lines, u32 lines_of_a_scale, const Value<u32>& k) const {
    if (lines_per_scale == 1) return scales.value().tile(first, k / u32{scale_block_size}, {lines, 1});
    const auto row_of = [&](const Value<u32>& i) { return (first + i * lines_of_a_scale) / lines_per_scale; };
    return scales.value().gather(row_of, k / u32{scale_block_size}, {lines / lines_of_a_scale, 1});
  }

  TiledOperand at(const Value<u32>& matrix) const {
    return {values.at(matrix), scales ? std::optional(scales->at(matrix)) : std::nullopt, lines_per_scale};
  }

  InMatrix<Dynamic> values;
  std::optional<InMatrix<Dynamic>> scales;
  u32 lines_per_scale;
};

struct OperandArgument {
  const Factor& factor;
  bool tf32;
  /// Whether all blocks that need a part of it run at once, so that the cache need not keep it.
  bool is_read_once;

  void key(Hash& hash) const {
    hash.add(factor.values.dtype)
        .add(std::array{tf32, is_read_once, factor.scales.has_value()})
        .add(factor.lines_per_scale)
        .add(factor.unfolded ? factor.unfolded->windows : ir::Windows{});
  }
  TiledOperand declare() const {
    const DType type = factor.values.dtype;
    const auto values = factor.unfolded ? tiles::declare_windows(type, tf32, factor.unfolded->windows)
                                        : detail::RawMatrix::parameter(type, false, tf32);
    TiledOperand operand{
        InMatrix<Dynamic>(is_read_once ? values.read_once() : values), {}, factor.lines_per_scale};
    if (factor.scales) operand.scales.emplace(detail::RawMatrix::parameter(DType::f32, false));
    return operand;
  }
  void bind(Bindings& bindings) const {
    if (factor.unfolded) return factor.unfolded->bind(factor.values, bindings);
    runtime::bind_matrix(factor.values, false, bindings);
    if (factor.scales) runtime::bind_matrix(*factor.scales, false, bindings);
  }
};

/// What is compiled into the kernel.
struct Variant {
  ProductTile tile;
  ir::TileHints hints;
  u32 splits_k;
};

/// What one block does.
struct Work {
  Value<u32> matrix;
  Value<u32> output_matrix;
  Value<u32> row;
  Value<u32> end_row;
  Value<u32> begin;
  Value<u32> end;
};

/// The grid has the tiles' rows along x, their columns along y, and the pieces of K of all matrices along z.
Work find_work(const Variant& variant, const Extents& sizes, const std::optional<Matrices>& groups) {
  const Value<u32> slab = block_id(Axis::z);
  if (groups) {
    const u32 cluster = variant.hints.cluster;
    const auto word = [&](u32 which) { return Value<u32>(groups->load({0, block_id() / cluster, which})); };
    const Value<u32> row = word(0) + block_id() % cluster * variant.tile.rows;
    return {word(2), word(2), row, word(1), 0, select(word(0) < word(1), sizes.k, 0U)};
  }
  const Value<u32> row =
      select(sizes.is_backwards != 0, block_count() - 1 - block_id(), block_id()) * variant.tile.rows;
  if (variant.splits_k == 0) return {slab, slab, row, sizes.m, 0, sizes.k};
  // Written so, it is plain that a piece starts at a whole vector.
  const Value<u32> length = sizes.length / u32{scale_block_size} * u32{scale_block_size};
  const Value<u32> begin = slab / sizes.matrices * length;
  return {slab % sizes.matrices, slab, row, sizes.m, begin, min(begin + length, sizes.k)};
}

void multiply_scaled(Accumulator<Dynamic>& sum, const ProductTile& tile, const TiledOperand& a,
                     const TiledOperand& b, const Work& work, const Value<u32>& column) {
  const bool takes_whole_blocks = tile.depth == scale_block_size;
  const u32 columns_of_a_scale = takes_whole_blocks || b.lines_per_scale % tile.columns == 0
                                     ? std::gcd(tile.columns, b.lines_per_scale)
                                     : 1;
  const auto load = [&](const Value<u32>& k) {
    return std::tuple{b.values.tile(column, k, {tile.columns, tile.depth}).transpose(),
                      a.values.tile(work.row, k, {tile.rows, tile.depth}),
                      a.load_scales(work.row, tile.rows, 1, k),
                      b.load_scales(column, tile.columns, columns_of_a_scale, k).transpose()};
  };
  if (takes_whole_blocks) {
    return pipeline(work.begin, work.end, tile.depth, load,
                    [&](Tile right, Tile left, Tile of_rows, Tile of_columns) {
                      sum.add_scaled_product(left, right, of_rows, of_columns);
                    });
  }
  // Where shared memory holds only a part of a block that has one scale, the parts are summed before they are
  // scaled.
  Accumulator<Dynamic> part(sum.shape(), 0.0F);
  pipeline(work.begin, work.end, tile.depth, load,
           [&](Tile right, Tile left, Tile of_rows, Tile of_columns, const Value<u32>& k) {
             part.add_product(left, right);
             when((k + tile.depth) % u32{scale_block_size} == 0 || k + tile.depth >= work.end, [&] {
               sum.update(
                   [](auto total, auto x, auto down, auto across) { return fma(x, down * across, total); },
                   part, of_rows, of_columns);
               part.update([](auto /*x*/) { return 0; });
             });
           });
}

void product_kernel(const Variant& variant, const TiledOperand& all_of_a, const TiledOperand& all_of_b,
                    const OutMatrix<Dynamic>& c, const Output& output, const StagedOperands& staged,
                    const Extents& sizes, const std::optional<Matrices>& groups) {
  lang::Trace::current().program().tiles = variant.hints;
  const ProductTile& tile = variant.tile;
  const Work work = find_work(variant, sizes, groups);
  const Value<u32> column = block_id(Axis::y) * tile.columns;
  const TiledOperand a = all_of_a.at(work.matrix);
  const TiledOperand b = all_of_b.at(work.matrix);

  Accumulator<Dynamic> sum({tile.rows, tile.columns}, cast(0, output.alpha.dtype()));
  if (a.scales) {
    multiply_scaled(sum, tile, a, b, work, column);
  } else {
    pipeline(
        work.begin, work.end, tile.depth,
        [&](const Value<u32>& k) {
          return std::tuple{b.values.tile(column, k, {tile.columns, tile.depth}).transpose(),
                            a.values.tile(work.row, k, {tile.rows, tile.depth})};
        },
        [&](Tile right, Tile left) { sum.add_product(left, right); });
  }
  staged.store(c.at(work.output_matrix).first_rows(work.end_row), {work.output_matrix, work.row, column}, sum,
               output);
}

/// A copy if tiles of it would not load at full speed.
Factor laid_out_for(const Call& call, const Problem& problem, const Tiling& tiling, Factor factor) {
  if (factor.unfolded) return factor;
  const RawView& values = factor.values;
  const std::size_t inner = inner_axis(values);
  // The cores for doubles are slow enough that the producers keep up with them element by element.
  const bool suits = tiling.by_tma
                         ? sums_doubles(problem.type(), problem.tf32) || has_aligned_lines(values, inner)
                         : has_whole_vectors(values, inner);
  if (tiling.widens_float8 || (tiling.needs_lines_along_k && inner == 1)) {
    factor.values = repack_along_k(call, values, tiling.widens_float8 ? DType::f16 : values.dtype);
  } else if (!suits) {
    factor.values = repack(call, values);
  }
  return factor;
}

}  // namespace

bool multiplies_by_warpgroups(const Call& call, const Problem& problem) {
  return !is_too_shallow_for_tma(problem) &&
         takes_warpgroups(call.state.device, problem.type(), problem.tf32);
}

void gemm_by_tiles(const Call& call, const Problem& problem) {
  constexpr std::size_t few_lines = 128;
  const Tiling tiling = multiplies_by_warpgroups(call, problem) ? tile_for_warpgroups(call, problem)
                                                                : tile_for_warps(call, problem);
  const ProductTile& tile = tiling.tile;
  const Split& split = tiling.split;
  ir::TileHints hints = tiling.hints;
  const std::size_t cluster_rows = std::size_t{tile.rows} * hints.cluster;
  const std::size_t row_tiles = problem.row_tiles(cluster_rows);
  const Dim3 blocks{row_tiles * hints.cluster, ceil_div(problem.n(), tile.columns),
                    problem.offsets ? 1 : problem.matrices() * split.pieces};
  require_blocks(call, problem.tiles(cluster_rows, tile.columns) * hints.cluster * split.pieces);

  const Factor a = laid_out_for(call, problem, tiling, problem.a);
  const Factor b = laid_out_for(call, problem, tiling, problem.b);
  const auto is_repeated = [&](const Factor& factor) {
    return problem.matrices() > 1 && factor.values.strides[0] == 0;
  };
  const std::size_t rows_of_a_matrix = problem.m() / (problem.offsets ? problem.matrices() : 1);
  // A small A is often a layer's input, which another op is still to read.
  const bool a_is_large = a.distinct_elements() * a.values.width > 24 << 20;
  const bool reads_a_once = tiling.by_tma && !a.unfolded && a_is_large && problem.n() <= few_lines &&
                            (problem.offsets || !is_repeated(a));
  const bool reads_b_once = tiling.by_tma && !b.unfolded && rows_of_a_matrix <= few_lines && !is_repeated(b);
  const bool tf32 = problem.tf32 && problem.type() == DType::f32;
  std::optional<RawView> groups;
  if (problem.offsets) groups = find_group_tiles(call, problem, cluster_rows).reshape({1, row_tiles, 4});

  const Launch shape{"gemm", tile.threads, blocks, tiling.min_blocks};
  multiply_in_pieces(call, problem, split, [&](const Destination& to) {
    const StagedOperandsArgument staged(to, tiling);
    hints.lone_stages = staged.stages();
    launch(call, shape, product_kernel, Fixed<Variant>{{tile, hints, split.pieces > 1}},
           OperandArgument{a, tf32, reads_a_once}, OperandArgument{b, tf32, reads_b_once},
           OutMatrixArgument{to.c}, OutputArgument{to}, staged, ExtentsArgument{problem, split.length},
           OptionalStack{groups});
  });
}

}  // namespace anywarp::ops
