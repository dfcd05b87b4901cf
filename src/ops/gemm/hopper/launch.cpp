// Describes the matrices to the Hopper kernel, and launches it.

#include "ops/gemm/arguments.hpp"
#include "ops/gemm/hopper/choice.hpp"
#include "ops/gemm/hopper/job.hpp"

namespace anywarp::ops {
namespace hopper {
namespace {

/// A copy if the engine cannot read it, or wgmma cannot transpose it.
RawView for_engine(const Call& call, const RawView& stack) {
  if (inner_axis(stack) == 2 || stack.width == 2)
    return has_aligned_lines(stack, inner_axis(stack)) ? stack : repack(call, stack);
  return repack_along_k(call, stack);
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

Divisor divisor(std::size_t value) {
  const Reciprocal reciprocal(value);
  return {static_cast<unsigned>(value), reciprocal.multiplier, reciprocal.shift};
}

/// Everything but where the matrices lie.
Job plan_tiles(const Call& call, const Problem& problem, const Choice& choice) {
  const auto& [variant, split] = choice;
  const std::size_t row_tiles = problem.row_tiles(variant.cluster_rows());
  const std::size_t column_tiles = ceil_div(problem.n(), variant.columns);
  const std::size_t band = std::min(ceil_div(knobs_for(call).band, variant.cluster_rows()), row_tiles);
  Job job{};
  job.matrices = divisor(problem.matrices());
  job.m = static_cast<int>(problem.m());
  job.n = static_cast<int>(problem.n());
  job.k = static_cast<int>(problem.k());
  job.length = static_cast<int>(split.length);
  job.tiles = require_blocks(call, problem.tiles(variant.cluster_rows(), variant.columns) * split.pieces);
  job.row_tiles = row_tiles;
  job.tiles_of_a_matrix = divisor(row_tiles * column_tiles);
  job.tiles_of_a_band = divisor(band * column_tiles);
  job.band_height = divisor(band);
  job.last_band_height = divisor((row_tiles - 1) % band + 1);
  constexpr std::size_t few_lines = 128;
  const auto is_shared = [&](const Factor& factor) {
    return problem.matrices() > 1 && factor.values.strides[0] == 0;
  };
  const std::size_t rows_of_a_matrix = problem.m() / (problem.offsets ? problem.matrices() : 1);
  job.a_passes_once = problem.n() <= few_lines && (problem.offsets || !is_shared(problem.a));
  job.b_passes_once = rows_of_a_matrix <= few_lines && !is_shared(problem.b);
  return job;
}

std::shared_ptr<runtime::TracedKernel> kernel_for(const Call& call, const Variant& variant,
                                                  const OutputArgument& output) {
  Hash key = Hash().add_text("gemm_hopper").add(variant);
  output.key(key);
  runtime::DeviceState& device = call.device();
  return runtime::find_kernel(device, key.value(), [&] {
    ir::Program hook =
        runtime::trace_kernel(device, {.block = variant.threads(), .name = "gemm_hopper"}, [&] {
          const Any sum(detail::declare_parameter(output.to.sum));
          const Place at{Passed<u32>{}.declare(), Passed<u32>{}.declare(), Passed<u32>{}.declare()};
          lang::Trace& trace = lang::Trace::current();
          trace.program().hook_inputs = static_cast<u32>(trace.program().parameters.size());
          const Any result = cast(output.declare().result(sum, at), output.to.sum);
          trace.program().results = {trace.id_of(result.node())};
        });
    return std::make_shared<runtime::TracedKernel>(device, std::move(hook), make_shell(variant));
  });
}

void launch_job(const Call& call, Variant variant, Job& job, const Destination& to) {
  constexpr std::size_t hook_inputs = 4;
  job.c = strided(to.c);
  variant.c = to.c.dtype;
  variant.c_has_map = has_whole_vectors(to.c, 2) && variant.columns * to.c.width >= line_bytes;
  job.c_step = variant.c_has_map ? describe(call, job.c_map, to.c, true, warp_rows, false) : 1;
  const OutputArgument output{to};
  Bindings bindings(hook_inputs);
  output.bind(bindings);
  bindings.push_back({.structure = std::as_bytes(std::span(&job, 1))});
  const std::size_t clusters = std::min<std::size_t>(job.tiles, compute_units(call) / variant.cluster);
  call.state.launch(kernel_for(call, variant, output), clusters * variant.cluster, bindings);
}

}  // namespace
}  // namespace hopper

bool suits_hopper(const Call& call, const Problem& problem) {
  const Capabilities& device = call.capabilities();
  const bool whole_card = device.matrices.float16 && device.shared_memory >= 227 << 10 &&
                          device.max_block_size >= 384 && device.max_dispatch.x >= device.compute_units;
  const bool types = problem.type() == DType::f64 ? problem.to.c.width == 8
                                                  : (problem.type() != DType::f32 || problem.tf32) &&
                                                        (problem.to.c.width == 2 || problem.to.c.width == 4);
  return call.device().driver().is_hopper() && whole_card && types && hopper::knobs_for(call).use != 0;
}

void gemm_on_hopper(const Call& call, const Problem& problem) {
  using namespace hopper;
  const Choice choice = choose(call, problem);
  const Variant& variant = choice.variant;
  Job job = plan_tiles(call, problem, choice);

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
    job.groups =
        runtime::address_of(inputs.emplace_back(find_group_tiles(call, problem, variant.cluster_rows())));
  for (const RawView& input : inputs) call.state.use(*input.buffer, false);

  multiply_in_pieces(call, problem, choice.split,
                     [&](const Destination& to) { launch_job(call, variant, job, to); });
}

}  // namespace anywarp::ops
