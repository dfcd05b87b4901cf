// Chooses the tile, the cluster and the pieces of K on Hopper, by a model that was fitted to an H100.

#include "ops/common/thresholds.hpp"
#include "ops/gemm/tiling.hpp"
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
     {"rows", &HopperKnobs::rows, 0, 128},
     {"columns", &HopperKnobs::columns, 0, 256},
     {"cluster", &HopperKnobs::cluster, 0, 2},
     {"pieces", &HopperKnobs::pieces, 0, 1024},
     {"stages", &HopperKnobs::stages, 2, 32, {3, 6}},
     {"band", &HopperKnobs::band, 1, 1 << 20, {512, 1024, 4096}},
     {"promote", &HopperKnobs::promote, 0, 1}},
    {},
};

constexpr std::array<u32, 6> tile_widths{16, 32, 64, 128, 192, 256};
/// A tile is as deep as TMA's widest swizzle.
constexpr u32 line_bytes = 128;

const Thresholds hopper_thresholds{"hopper_gemm", [](const Call& call, DType /*type*/) {
                                     if (!call.capabilities().matrices.warpgroups) return Thresholds::Sizes{};
                                     return Thresholds::Sizes(tile_widths.begin(), tile_widths.end());
                                   }};

/// Each warpgroup has 64 rows.
ProductTile warpgroup_tile(u32 rows, u32 columns, DType type) {
  return {rows, columns, line_bytes / static_cast<u32>(size_of(type)), 2 * rows};
}

// Bytes a cycle.
constexpr double into_a_block = 55;
constexpr double out_of_the_cache = 5500;
constexpr double out_of_memory = 1500;

/// The slower of the tensor cores and the way from the L2 cache, while `blocks` are at work.
double cycles_of_a_round(const Problem& problem, const Tiling& tiling, double blocks) {
  const double rows = tiling.tile.rows;
  const double columns = tiling.tile.columns;
  const bool promotes = size_of(problem.type()) == 1 && (problem.a.scales || !tiling.hints.skips_promotion);
  // Narrow products wait for shared memory.
  const double multiplying =
      problem.type() == DType::f64 ? rows * columns / 8 : std::max(2 * columns, 64 + columns) * rows / 64;
  const double promoting = promotes ? std::max(120.0, rows * columns / 160) : 0;
  const double loading = (rows + columns / tiling.hints.cluster) * line_bytes *
                         std::max(1 / into_a_block, blocks / out_of_the_cache);
  return std::max(multiplying + promoting, loading) + loading / 6;
}

double cycles_on_hopper(const Problem& problem, const Tiling& tiling, std::size_t units) {
  constexpr double to_start_a_cluster = 1500;
  constexpr double to_launch_the_finish = 7000;
  const ProductTile& tile = tiling.tile;
  const Split& split = tiling.split;
  const std::size_t cluster = tiling.hints.cluster;
  const auto real = [](std::size_t count) { return static_cast<double>(count); };
  const std::size_t tiles = problem.tiles(tile.rows * cluster, tile.columns) * split.pieces;
  const double waves = real(ceil_div(tiles, units / cluster));
  const double rounds = real(ceil_div(std::min(split.length, problem.k()), tile.depth));
  const double area = tile.rows * tile.columns;
  const double round = cycles_of_a_round(problem, tiling, real(tiles * cluster) / waves);
  const double working = waves * (rounds * round + 200 + area / 32);

  const double results = real(problem.to.c.size() / (problem.offsets ? problem.matrices() : 1));
  const double operands =
      real(distinct_matrices(problem.a.values).size() + distinct_matrices(problem.b.values).size());
  const double moving =
      (operands * real(size_of(problem.type())) + results * real(problem.to.c.width)) / out_of_memory;
  const double finishing =
      to_launch_the_finish + real(split.pieces) * results * 2 * real(size_of(problem.to.sum)) / out_of_memory;
  // Nothing hides the way out of the last tiles.
  return std::max(working, moving) + std::min(working, moving) / 8 + area / 12 +
         (cluster > 1 ? to_start_a_cluster : 0) + (split.pieces > 1 ? finishing : 0);
}

}  // namespace

bool takes_warpgroups(const Device& device, DType type, bool tf32) {
  return (type != DType::f32 || tf32) && device.capabilities().matrices.has(type) &&
         hopper_tuning.for_device(device.state()).use != 0 && runtime::has_warpgroups(device);
}

ProductTile largest_tile_for_warpgroups(DType type) {
  return warpgroup_tile(128, type == DType::f64 ? 128 : 256, type);
}

Tiling tile_for_warpgroups(const Call& call, const Problem& problem) {
  constexpr double against_a_knob = 1e6;
  const HopperKnobs& knobs = hopper_tuning.for_device(call.device());
  const std::size_t units = compute_units(call);
  std::optional<Tiling> best;
  double least = 0;
  const auto consider = [&](u32 rows, u32 columns, u32 cluster, std::size_t pieces) {
    const Tiling tiling{.tile = warpgroup_tile(rows, columns, problem.type()),
                        .split = Split::of(problem.k(), problem.offsets ? 1 : pieces),
                        .hints = {.most_stages = static_cast<u32>(knobs.stages),
                                  .cluster = cluster,
                                  .band = static_cast<u32>(ceil_div(knobs.band, rows)),
                                  .skips_promotion = knobs.promote == 0},
                        .by_tma = true};
    double time = cycles_on_hopper(problem, tiling, units);
    for (const auto& [knob, value] :
         {std::pair<u32, u32>{knobs.rows, rows}, {knobs.columns, columns}, {knobs.cluster, cluster}}) {
      if (knob != 0 && knob != value) time *= against_a_knob;
    }
    if (!best || time < least) std::tie(best, least) = std::pair(tiling, time);
  };
  for (const u32 columns : tile_widths) {
    if (columns > largest_tile_for_warpgroups(problem.type()).columns) break;
    for (const auto& [rows, cluster] : {std::pair<u32, u32>{64, 1}, {128, 1}, {128, 2}}) {
      if (cluster > 1 && (columns < 128 || units < cluster || !call.capabilities().matrices.clusters))
        continue;
      consider(rows, columns, cluster, std::max(knobs.pieces, 1));
      const std::size_t to_fill = units / cluster / problem.tiles(std::size_t{rows} * cluster, columns);
      if (knobs.pieces == 0 && to_fill > 1) consider(rows, columns, cluster, to_fill);
    }
  }
  return best.value();
}

}  // namespace anywarp::ops
