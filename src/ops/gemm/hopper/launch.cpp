// Chooses a variant of the Hopper kernel, describes the matrices to it, and launches it.

#include "ops/gemm/arguments.hpp"
#include "ops/gemm/hopper/job.hpp"
#include "ops/gemm/hopper/variant.hpp"
#include "ops/gemm/trial.hpp"

namespace anywarp::ops {
namespace hopper {
namespace {

struct Knobs {
  /// 0 leaves Hopper cards to the kernel on fragments.
  int use = 1;
  /// For these four, 0 leaves the choice to a model of the time.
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

const runtime::TuningTable<Knobs> tuning{
    "hopper_gemm",
    {"gemm", "matmul"},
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

/// A copy if the engine cannot read it, or wgmma cannot transpose it.
RawView for_engine(const Call& call, const RawView& stack) {
  if (inner_axis(stack) == 2 || stack.width == 2)
    return has_aligned_lines(stack, inner_axis(stack)) ? stack : repack(call, stack);
  return repack_along_k(call, stack);
}

struct Choice {
  Variant variant;
  Split split;
};

/// Cycles, roughly. A step of a tile takes as long as the slowest of the tensor cores, their reading of
/// shared memory, and the way from the L2 cache.
double estimate(const Problem& problem, const Choice& choice, std::size_t units) {
  constexpr double bytes_a_cycle = 48;
  constexpr double cycles_to_finish_pieces = 5000;
  const auto& [variant, split] = choice;
  const double rows = variant.rows;
  const double columns = variant.columns;
  const double multiplying = std::max(2 * columns, 64 + columns) * rows / 64;
  const double promoting =
      variant.promotes && variant.rows == 64 ? 100 + columns / 2 : 0;  // With no one to take turns.
  const double loading = (rows + columns / variant.cluster) * line_bytes / bytes_a_cycle;
  const double step = std::max(multiplying + promoting, loading) + loading / 8;
  const auto steps =
      static_cast<double>(ceil_div(std::min(split.length, problem.k()) * size_of(variant.a), line_bytes));
  const std::size_t tiles =
      problem.tiles(std::size_t{variant.rows} * variant.cluster, variant.columns) * split.pieces;
  const auto rounds = static_cast<double>(ceil_div(tiles, units / variant.cluster));
  const double partial_bytes = 2.0 * sizeof(float) * static_cast<double>(split.pieces * problem.to.c.size());
  return rounds * (steps * step + 500 + rows * columns / 32) +
         (split.pieces > 1
              ? cycles_to_finish_pieces + partial_bytes / (bytes_a_cycle * static_cast<double>(units)) * 2
              : 0);
}

Choice choose(const Call& call, const Problem& problem, const Knobs& knobs, Variant variant) {
  constexpr double against_a_knob = 1e6;
  const std::size_t units = compute_units(call);
  std::optional<Choice> best;
  double least = 0;
  const auto consider = [&](std::size_t pieces) {
    const Choice choice{variant, Split::of(problem.k(), problem.offsets ? 1 : pieces)};
    double cycles = estimate(problem, choice, units);
    for (const auto& [knob, value] : {std::pair<int, int>{knobs.rows, variant.rows},
                                      {knobs.columns, variant.columns},
                                      {knobs.cluster, variant.cluster}}) {
      if (knob != 0 && knob != value) cycles *= against_a_knob;
    }
    if (!best || cycles < least) std::tie(best, least) = std::pair(choice, cycles);
  };
  for (const u16 columns : tile_widths) {
    if (columns < 64 && !variant.b_along_k) continue;  // Narrower than a box.
    for (const auto& [rows, cluster] : {std::pair<u16, u16>{64, 1}, {128, 1}, {128, 2}}) {
      if (cluster > 1 && (columns < 128 || units < cluster)) continue;
      std::tie(variant.rows, variant.columns, variant.cluster) = std::tuple(rows, columns, cluster);
      consider(std::max(knobs.pieces, 1));
      const std::size_t to_fill = units / cluster / problem.tiles(std::size_t{rows} * cluster, columns);
      if (knobs.pieces == 0 && to_fill > 1) consider(to_fill);
    }
  }
  return best.value();
}

/// Gives the map's step from one matrix to the next.
int describe(const Call& call, TensorMap& map, const RawView& stack, bool along_columns, u32 box_rows,
             bool tf32) {
  const RawView view = distinct_matrices(along_columns ? stack : stack.matrix_transpose());
  // The stride of an axis of one element is never used, but the driver still checks it.
  const u64 pitch = view.shape[1] > 1 ? view.strides[1] : round_up(view.shape[2] * view.width, 16);
  const u64 between = view.shape[0] > 1 ? view.strides[0] : pitch;
  call.device().driver().encode({runtime::address_of(view),
                                 view.dtype,
                                 tf32,
                                 {view.shape[2], view.shape[1], view.shape[0]},
                                 {pitch, between},
                                 box_rows},
                                &map);
  return view.shape[0] > 1 ? 1 : 0;
}

Strided strided(const RawView& stack) {
  const auto width = static_cast<i64>(stack.width);
  return {runtime::address_of(stack), stack.strides[0] / width, stack.strides[1] / width,
          stack.strides[2] / width};
}

runtime::TracedKernel& kernel_for(const Call& call, const Variant& variant, const OutputArgument& output) {
  Hash key = Hash().add_text("gemm_hopper").add(variant);
  output.key(key);
  runtime::DeviceState& device = call.device();
  return device.remember<runtime::TracedKernel>(key.value(), [&] {
    ir::Program hook =
        runtime::trace_kernel(device, {.block = variant.threads(), .name = "gemm_hopper"}, [&] {
          const Value<float> sum = Passed<float>{}.declare();
          const Place at{Passed<u32>{}.declare(), Passed<u32>{}.declare(), Passed<u32>{}.declare()};
          lang::Trace& trace = lang::Trace::current();
          trace.program().hook_inputs = static_cast<u32>(trace.program().parameters.size());
          const Value<float> result = output.declare().result(sum, at);
          trace.program().results = {trace.id_of(result.node())};
        });
    return std::make_shared<runtime::TracedKernel>(device, std::move(hook), make_shell(variant));
  });
}

void launch_job(const Call& call, const Variant& variant, Job& job, const Destination& to) {
  constexpr std::size_t hook_inputs = 4;
  job.c = strided(to.c);
  job.c_has_map = has_whole_vectors(to.c, 2) ? 1 : 0;
  job.c_step = job.c_has_map != 0 ? describe(call, job.c_map, to.c, true, warp_rows, false) : 1;
  const OutputArgument output{to};
  Bindings bindings(hook_inputs);
  output.bind(bindings);
  bindings.push_back({.structure = &job});
  const std::size_t clusters = std::min<std::size_t>(job.tiles, compute_units(call) / variant.cluster);
  call.state.launch(kernel_for(call, variant, output), clusters * variant.cluster, bindings);
}

}  // namespace
}  // namespace hopper

bool suits_hopper(const Call& call, const Problem& problem) {
  const Capabilities& device = call.capabilities();
  const bool whole_card = device.matrices.float16 && device.shared_memory >= 227 << 10 &&
                          device.max_block_size >= 384 && device.max_dispatch.x >= device.compute_units;
  const bool types = (size_of(problem.type()) < 4 || (problem.type() == DType::f32 && problem.tf32)) &&
                     (problem.to.c.width == 2 || problem.to.c.width == 4);
  return call.device().driver().is_hopper() && whole_card && types &&
         hopper::tuning.for_device(call.device()).use != 0;
}

void gemm_on_hopper(const Call& call, const Problem& problem) {
  using namespace hopper;
  const Knobs& knobs = tuning.for_device(call.device());
  const auto along_k = [](const RawView& values) { return inner_axis(values) == 2 || values.width != 2; };
  const auto lines_per_scale = [](const Factor& factor) {
    return static_cast<u16>(factor.scales ? factor.lines_per_scale : 0);
  };
  const Choice choice =
      choose(call, problem, knobs,
             {.rows = 0,
              .columns = 0,
              .cluster = 0,
              .most_stages = static_cast<u16>(knobs.stages),
              .a_lines_per_scale = lines_per_scale(problem.a),
              .b_lines_per_scale = lines_per_scale(problem.b),
              .a = problem.a.values.dtype,
              .b = problem.b.values.dtype,
              .c = problem.to.c.dtype,
              .a_along_k = along_k(problem.a.values),
              .b_along_k = along_k(problem.b.values),
              .promotes = size_of(problem.type()) == 1 && (problem.a.scales || knobs.promote != 0)});
  Variant variant = choice.variant;
  const std::size_t rows = std::size_t{variant.rows} * variant.cluster;

  Job job{};
  job.matrices = static_cast<int>(problem.matrices());
  job.m = static_cast<int>(problem.m());
  job.n = static_cast<int>(problem.n());
  job.k = static_cast<int>(problem.k());
  job.length = static_cast<int>(choice.split.length);
  job.row_tiles = problem.row_tiles(rows);
  job.column_tiles = ceil_div(problem.n(), variant.columns);
  job.tiles = require_blocks(call, problem.tiles(rows, variant.columns) * choice.split.pieces);
  job.band = ceil_div(knobs.band, rows);

  // The kernel finds these through the job, so the stream is told of them here.
  Columns inputs{for_engine(call, problem.a.values), for_engine(call, problem.b.values)};
  const bool tf32 = problem.type() == DType::f32;
  job.a_step = describe(call, job.a_map, inputs[0], variant.a_along_k, variant.a_box_rows(), tf32);
  job.b_step = describe(call, job.b_map, inputs[1], variant.b_along_k, variant.b_box_rows(), tf32);
  if (problem.a.scales && problem.b.scales) {
    job.a_scales = strided(inputs.emplace_back(*problem.a.scales));
    job.b_scales = strided(inputs.emplace_back(*problem.b.scales));
  }
  if (problem.offsets)
    job.groups = runtime::address_of(inputs.emplace_back(find_group_tiles(call, problem, rows)));
  for (const RawView& input : inputs) call.state.use(*input.buffer, false);

  multiply_in_pieces(call, problem, choice.split, [&](const Destination& to) {
    variant.c = to.c.dtype;
    launch_job(call, variant, job, to);
  });
}

}  // namespace anywarp::ops
