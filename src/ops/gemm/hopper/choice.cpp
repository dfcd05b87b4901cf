// Chooses the tile, the cluster and the pieces of K, by a model that was fitted to an H100.

#include "ops/gemm/hopper/choice.hpp"

#include "ops/common/thresholds.hpp"
#include "ops/gemm/hopper/job.hpp"
#include "ops/gemm/trial.hpp"

namespace anywarp::ops::hopper {
namespace {

const runtime::TuningTable<Knobs> tuning{
    "hopper_gemm",
    {"gemm", "matmul", "grouped_gemm"},
    product_trial<bfloat16>,
    {{"use", &Knobs::use, 0, 1},
     {"rows", &Knobs::rows, 0, 128},
     {"columns", &Knobs::columns, 0, 256},
     {"cluster", &Knobs::cluster, 0, 2},
     {"pieces", &Knobs::pieces, 0, 1024},
     {"stages", &Knobs::stages, 2, 32, {3, 6}},
     {"band", &Knobs::band, 1, 1 << 20, {512, 1024, 4096}},
     {"promote", &Knobs::promote, 0, 1}},
    {},
};

/// The lengths of a tile's side.
Thresholds::Sizes find_thresholds(const Call& call, DType /*type*/) {
  if (call.device().info().api != Api::cuda) return {};
  return {tile_widths.begin(), tile_widths.end()};
}
const Thresholds thresholds{"hopper_gemm", find_thresholds};

// Bytes a cycle.
constexpr double into_a_block = 55;
constexpr double out_of_the_cache = 5500;
constexpr double out_of_memory = 1500;

/// The slower of the tensor cores and the way from the L2 cache, while `blocks` are at work.
double cycles_of_a_slice(const Variant& variant, double blocks) {
  const double rows = variant.rows;
  const double columns = variant.columns;
  // Narrow products wait for shared memory.
  const double multiplying =
      variant.a == DType::f64 ? rows * columns / 8 : std::max(2 * columns, 64 + columns) * rows / 64;
  const double promoting = variant.promotes ? std::max(120.0, rows * columns / 160) : 0;
  const double loading =
      (rows + columns / variant.cluster) * line_bytes * std::max(1 / into_a_block, blocks / out_of_the_cache);
  return std::max(multiplying + promoting, loading) + loading / 6;
}

double cycles(const Problem& problem, const Choice& choice, std::size_t units) {
  constexpr double to_start_a_cluster = 1500;
  constexpr double to_launch_the_finish = 7000;
  const auto& [variant, split] = choice;
  const auto real = [](std::size_t count) { return static_cast<double>(count); };
  const std::size_t tiles = problem.tiles(variant.cluster_rows(), variant.columns) * split.pieces;
  const double rounds = real(ceil_div(tiles, units / variant.cluster));
  const double slices = real(ceil_div(std::min(split.length, problem.k()) * size_of(variant.a), line_bytes));
  const double area = variant.rows * variant.columns;
  const double slice = cycles_of_a_slice(variant, real(tiles) * variant.cluster / rounds);
  const double working = rounds * (slices * slice + 200 + area / 32);

  const double results = real(problem.to.c.size() / (problem.offsets ? problem.matrices() : 1));
  const double factors =
      real(distinct_matrices(problem.a.values).size() + distinct_matrices(problem.b.values).size());
  const double moving =
      (factors * real(size_of(variant.a)) + results * real(problem.to.c.width)) / out_of_memory;
  const double finishing =
      to_launch_the_finish + real(split.pieces) * results * 2 * real(size_of(problem.to.sum)) / out_of_memory;
  // Nothing hides the way out of the last tiles.
  return std::max(working, moving) + std::min(working, moving) / 8 + area / 12 +
         (variant.cluster > 1 ? to_start_a_cluster : 0) + (split.pieces > 1 ? finishing : 0);
}

/// Everything that the problem settles.
Variant variant_for(const Problem& problem, const Knobs& knobs) {
  const auto along_k = [](const RawView& values) { return inner_axis(values) == 2 || values.width != 2; };
  const auto lines_per_scale = [](const Factor& factor) {
    return static_cast<u16>(factor.scales ? factor.lines_per_scale : 0);
  };
  Variant variant{};
  variant.most_stages = static_cast<u16>(knobs.stages);
  variant.a_lines_per_scale = lines_per_scale(problem.a);
  variant.b_lines_per_scale = lines_per_scale(problem.b);
  variant.a = problem.a.values.dtype;
  variant.b = problem.b.values.dtype;
  variant.a_along_k = along_k(problem.a.values);
  variant.b_along_k = along_k(problem.b.values);
  variant.promotes = size_of(problem.type()) == 1 && (problem.a.scales || knobs.promote != 0);
  variant.grouped = problem.offsets.has_value();
  return variant;
}

}  // namespace

const Knobs& knobs_for(const Call& call) { return tuning.for_device(call.device()); }

Choice choose(const Call& call, const Problem& problem) {
  constexpr double against_a_knob = 1e6;
  const Knobs& knobs = knobs_for(call);
  const std::size_t units = compute_units(call);
  Variant variant = variant_for(problem, knobs);
  std::optional<Choice> best;
  double least = 0;
  const auto consider = [&](std::size_t pieces) {
    const Choice choice{variant, Split::of(problem.k(), problem.offsets ? 1 : pieces)};
    double time = cycles(problem, choice, units);
    for (const auto& [knob, value] : {std::pair<int, int>{knobs.rows, variant.rows},
                                      {knobs.columns, variant.columns},
                                      {knobs.cluster, variant.cluster}}) {
      if (knob != 0 && knob != value) time *= against_a_knob;
    }
    if (!best || time < least) std::tie(best, least) = std::pair(choice, time);
  };
  for (const u16 columns : tile_widths) {
    if (columns < 64 && !variant.b_along_k) continue;        // Narrower than a box.
    if (columns > 128 && variant.a == DType::f64) continue;  // Too many registers.
    for (const auto& [rows, cluster] : {std::pair<u16, u16>{64, 1}, {128, 1}, {128, 2}}) {
      if (cluster > 1 && (columns < 128 || units < cluster)) continue;
      std::tie(variant.rows, variant.columns, variant.cluster) = std::tuple(rows, columns, cluster);
      consider(std::max(knobs.pieces, 1));
      const std::size_t to_fill = units / cluster / problem.tiles(variant.cluster_rows(), columns);
      if (knobs.pieces == 0 && to_fill > 1) consider(to_fill);
    }
  }
  return best.value();
}

}  // namespace anywarp::ops::hopper
