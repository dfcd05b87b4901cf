// Chooses the tile, the cluster and the pieces of K on Hopper, by a model that was fitted to an H100.

#include "ops/common/thresholds.hpp"
#include "ops/gemm/hopper_cycles.hpp"
#include "ops/gemm/staged_operands.hpp"
#include "ops/gemm/trial.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::ops {
namespace {

struct HopperKnobs {
  /// 0 leaves Hopper cards to mma.sync.
  int use = 1;
  /// For these four, 0 leaves the choice to the model.
  int rows = 0;
  int columns = 0;
  int cluster = 0;
  int pieces = 0;
  /// The most, where they fit.
  int stages = 12;
  /// Rows of the tiles that are taken side by side.
  int band = 2048;
  /// 0 leaves sums of FP8 without scales to the tensor cores alone, which is less accurate.
  int promote = 1;
};

const runtime::TuningTable<HopperKnobs> hopper_tuning{
    "hopper_gemm",
    {"gemm", "matmul", "grouped_gemm"},
    product_trial<bfloat16>,
    {{"use", &HopperKnobs::use, 0, 1},
     {"rows", &HopperKnobs::rows, 0, 256},
     {"columns", &HopperKnobs::columns, 0, 256},
     {"cluster", &HopperKnobs::cluster, 0, 2},
     {"pieces", &HopperKnobs::pieces, 0, 1024},
     {"stages", &HopperKnobs::stages, 2, 32, {3, 6}},
     {"band", &HopperKnobs::band, 1, 1 << 20, {512, 1024, 4096}},
     {"promote", &HopperKnobs::promote, 0, 1}},
    {},
};

constexpr std::array<u32, 9> tile_sides{16, 32, 64, 96, 128, 160, 192, 224, 256};

const Thresholds hopper_thresholds{"hopper_gemm", [](const Call& call, DType /*type*/) {
                                     if (!call.capabilities().matrices.warpgroups) return Thresholds::Sizes{};
                                     return Thresholds::Sizes(tile_sides.begin(), tile_sides.end());
                                   }};

/// By wgmma, each warpgroup has 64 rows, or 128 of the tallest tile. By mma.sync, two warps for each
/// scheduler hide each other's loads.
ProductTile warpgroup_tile(u32 rows, u32 columns, DType type, bool by_wgmma) {
  const u32 threads = by_wgmma ? (rows == 256 ? rows : 2 * rows) : rows * columns >= 64 * 64 ? 256 : 128;
  return {rows, columns, line_bytes / static_cast<u32>(size_of(type)), threads};
}

/// wgmma transposes 16-bit operands alone. For tf32, a copy pays only if many tiles then read it.
bool takes_wgmma(const Problem& problem) {
  constexpr std::size_t many_lines = 1536;
  if (size_of(problem.type()) < 4) return true;
  const auto gains = [&](const Factor& factor, std::size_t other_lines) {
    return inner_axis(factor.values) == 2 || (other_lines >= many_lines && !factor.unfolded);
  };
  return !sums_doubles(problem.type(), problem.tf32) && gains(problem.a, problem.n()) &&
         gains(problem.b, problem.m());
}

}  // namespace

bool takes_warpgroups(const Device& device, DType type, bool tf32) {
  const MatrixTypes& matrices = device.capabilities().matrices;
  return (type == DType::f32 && !tf32 ? matrices.widens_floats : matrices.has(type)) &&
         hopper_tuning.for_device(device.state()).use != 0 && runtime::has_warpgroups(device);
}

ProductTile largest_tile_for_warpgroups(DType type, bool tf32) {
  return warpgroup_tile(128, sums_doubles(type, tf32) ? 128 : 256, type, !sums_doubles(type, tf32));
}

bool is_too_shallow_for_tma(const Problem& problem) {
  const std::size_t width = size_of(problem.type());
  const bool is_narrow = width == 2 && std::min(problem.m(), problem.n()) <= 32;
  return problem.type() != DType::f64 && problem.k() * width <= (is_narrow ? 2 * line_bytes : 32);
}

Tiling tile_for_warpgroups(const Call& call, const Problem& problem) {
  constexpr double against_a_knob = 1e6;
  const HopperKnobs& knobs = hopper_tuning.for_device(call.device());
  const std::size_t units = compute_units(call);
  const bool by_wgmma = takes_wgmma(problem);
  std::optional<Tiling> best;
  double least = 0;
  const auto consider = [&](u32 rows, u32 columns, u32 cluster, std::size_t pieces) {
    const Tiling tiling{.tile = warpgroup_tile(rows, columns, problem.type(), by_wgmma),
                        .split = Split::of(problem.k(), problem.offsets ? 1 : pieces),
                        .hints = {.most_stages = static_cast<u32>(knobs.stages),
                                  .cluster = cluster,
                                  .band = static_cast<u32>(ceil_div(knobs.band, rows)),
                                  .skips_promotion = knobs.promote == 0},
                        .by_tma = true,
                        .needs_lines_along_k = by_wgmma && size_of(problem.type()) != 2};
    double time = estimate_cycles(problem, tiling, units, by_wgmma);
    for (const auto& [knob, value] :
         {std::pair<u32, u32>{knobs.rows, rows}, {knobs.columns, columns}, {knobs.cluster, cluster}}) {
      if (knob != 0 && knob != value) time *= against_a_knob;
    }
    if (!best || time < least) std::tie(best, least) = std::pair(tiling, time);
  };
  const ProductTile largest = largest_tile_for_warpgroups(problem.type(), problem.tf32);
  const u32 most_in_a_cluster = call.capabilities().matrices.clusters && units > 1 ? 2 : 1;
  // Producers that gather windows themselves have registers for no more rows.
  const bool gathers = problem.a.unfolded && !call.capabilities().matrices.encodes_tensor_maps;
  const bool may_be_tall = by_wgmma && size_of(problem.type()) == 2 && !problem.offsets && !gathers;
  for (const u32 rows : tile_sides) {
    for (const u32 columns : tile_sides) {
      const bool exists = by_wgmma ? rows % 64 == 0 : rows * columns >= 512;
      const bool fits = rows <= largest.rows ? columns <= largest.columns : may_be_tall && columns <= 128;
      if (!exists || !fits || (by_wgmma && !leaves_room_for_operands(problem.to, {rows, columns}))) continue;
      const bool is_slow = size_of(problem.type()) != 2 && by_wgmma && has_few_rows(problem) &&
                           columns == 16 && problem.n() > 16;
      if (is_slow && knobs.columns == 0) continue;
      const bool may_pair = rows == 128 && columns >= 128 && !problem.a.unfolded;
      for (u32 cluster = 1; cluster <= (may_pair ? most_in_a_cluster : 1); ++cluster) {
        consider(rows, columns, cluster, std::max(knobs.pieces, 1));
        const std::size_t to_fill = units / cluster / problem.tiles(std::size_t{rows} * cluster, columns);
        if (knobs.pieces == 0 && to_fill > 1 && rows <= largest.rows)
          consider(rows, columns, cluster, to_fill);
      }
    }
  }
  return best.value();
}

}  // namespace anywarp::ops
