#include "ops/scan/scan.hpp"

#include "ops/axis/rows.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/scan/look_back.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Bytes of registers that a thread's items take.
  int bytes = 64;
  /// The same for built-in operators on many elements. A look-back delays a tile by a time that does not
  /// depend on its size, so there large tiles are best.
  int large_block = 256;
  int large_bytes = 64;
  /// The MiB from which those apply.
  int large_from = 64;
  /// Warps' worth of earlier tiles that the look-back watches.
  int window = 1;
  /// KiB from a tile to the one that it prefetches, or 0 for none. Past a fifth of the cache it does harm.
  int ahead = 0;

  /// Blocks of the variant that needs no forward progress.
  int safe_blocks = 1024;
};

/// All of the values, and an eighth of them, so that both shapes of tile count.
Trial trial(Stream& stream, std::size_t count) {
  const View<u32> values = trial_array(stream, count, 1);
  const View<u32> sums = trial_array(stream, count, 2);
  const View<u32> few_sums = trial_array(stream, count / 8, 3);
  const auto run = [=, &stream] {
    inclusive_scan(stream, values, sums);
    inclusive_scan(stream, values.slice(0, few_sums.size()), few_sums);
  };
  return {run, {sums.raw(), few_sums.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "scan",
    {"inclusive_scan", "exclusive_scan"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512}},
     {"bytes", &Knobs::bytes, 4, 512, {32, 64, 128, 256}},
     {"large_block", &Knobs::large_block, 32, 1024, {128, 256, 512}},
     {"large_bytes", &Knobs::large_bytes, 4, 1024, {64, 128, 256, 384}},
     {"large_from", &Knobs::large_from, 0, 1 << 20},
     {"window", &Knobs::window, 1, 8, {1, 2}},
     {"ahead", &Knobs::ahead, 0, 1 << 20, {0, 2048, 8192}},
     {"safe_blocks", &Knobs::safe_blocks, 1, 65535, {256, 1024, 4096}}},
    {{"cuda/sm_90", {.block = 256, .bytes = 128, .large_block = 256, .large_bytes = 256, .ahead = 8192}},
     {"sm_90", {.block = 256, .bytes = 128, .large_block = 512, .large_bytes = 384, .ahead = 8192}},
     {"nvidia", {.block = 256, .bytes = 128, .large_block = 512, .large_bytes = 384}},
     {"software", {.block = 64, .bytes = 16, .large_block = 64, .large_bytes = 16, .safe_blocks = 256}}},
};

Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  const Knobs& knobs = tuning.for_device(call.device());
  const detail::Monoid sum = detail::make_monoid(Builtin::plus, {type});
  const std::size_t tile = Tiling::choose(call, sum, knobs.block, knobs.bytes).size();
  return {tile, knobs.safe_blocks * tile, (static_cast<std::size_t>(knobs.large_from) << 20) / size_of(type),
          Tiling::choose(call, sum, knobs.large_block, knobs.large_bytes).size()};
}
const Thresholds thresholds{"scan", find_thresholds};

struct Plan {
  Tiling tiling;
  u32 exclusive;
  u32 window;
  u32 ahead;
};

void scan_one_tile(const Plan& plan, const Elements& from, const Elements& to, const Operator& op,
                   const TileRange& range, const std::function<Pack(const Pack&)>& carry_in) {
  RawTile tile = load_tile(from, plan.tiling.layout(), range, op.identity);
  if (plan.ahead != 0) from.prefetch(range.first + plan.ahead, plan.tiling.size(), range.end);
  collectives::scan_tile(tile, {op.combine, op.identity, plan.exclusive != 0, carry_in});
  store_tile(to, tile, range);
}

/// Reads and writes each element once. Blocks wait for each other, so it needs forward progress.
void single_pass_kernel(Plan plan, const Elements& from, const Elements& to, const Operator& op,
                        const Out<Dynamic>& state, const Value<u64>& count) {
  const LookBack chain(state, op, plan.window);
  const Value<u32> tile = take_ticket(state);
  scan_one_tile(plan, from, to, op, {cast<u64>(tile) * plan.tiling.size(), count},
                [&](const Pack& total) { return chain.exchange(tile, total); });
}

/// Each block scans its run of tiles, starting from `carries[block]`, or from the identity if there are none.
void runs_kernel(Plan plan, const Elements& from, const Elements& to, const Operator& op,
                 const Elements& carries, const Value<u64>& count, const Value<u64>& run_length) {
  PackVar carry(carries.empty() ? op.identity
                                : carries.load(block_id()));  // The first warp keeps it current.
  for_each_tile(count, run_length, plan.tiling.size(), [&](const TileRange& range) {
    scan_one_tile(plan, from, to, op, range, [&](const Pack& total) {
      Pack before = carry.get();
      carry.set(op.combine(before, total));
      return before;
    });
  });
}

}  // namespace

void run_scan(const Call& call, ScanKind kind, const Columns& from, const Columns& to,
              const detail::Monoid& monoid, const detail::Function* map) {
  if (const Lines whole{1, to.front().size(), 1}; folds_by_rows(call, whole))
    return scan_rows(call, kind, whole, from, to, monoid, map);
  const Knobs& knobs = tuning.for_device(call.device());
  const std::size_t count = to.front().size();
  const bool large = monoid.builtin != Builtin::none && to.size() == 1 &&
                     (count * to.front().width >> 20) >= static_cast<std::size_t>(knobs.large_from);
  const Plan plan{Tiling::choose(call, monoid, large ? knobs.large_block : knobs.block,
                                 large ? knobs.large_bytes : knobs.bytes),
                  kind == ScanKind::exclusive, static_cast<u32>(knobs.window),
                  elements_in(knobs.ahead, from)};
  const Tiling& tiling = plan.tiling;

  const std::size_t tiles = ceil_div(count, tiling.size());

  if (tiles > 1 && LookBack::works_on(call.capabilities())) {
    const RawView state = call.scratch(DType::u64, LookBack::state_words(monoid.types, tiles));
    call.state.zero(state);
    launch(call, {"scan", tiling.block, tiles}, single_pass_kernel, Fixed<Plan>{plan},
           MappedOperands{inputs(from), map}, outputs(to), Folding{monoid}, Writes{state},
           Passed<u64>{count});
    return;
  }

  const Runs runs = Runs::split(call, count, tiling.size(), knobs.safe_blocks);
  Columns carries;
  if (runs.blocks > 1) {
    carries = scratch_for(call, monoid, runs.blocks);
    reduce_runs(call, from, map, monoid, tiling, runs, carries);
    run_scan(call, ScanKind::exclusive, carries, carries, monoid);
  }
  launch(call, {"scan_runs", tiling.block, runs.blocks}, runs_kernel, Fixed<Plan>{plan},
         MappedOperands{inputs(from), map}, outputs(to), Folding{monoid}, inputs(carries), Passed<u64>{count},
         Passed<u64>{runs.length});
}

}  // namespace ops

void detail::scan(Stream& stream, ScanKind kind, const Columns& input, const Columns& output,
                  const Monoid& monoid, const ScanOptions& options) {
  const runtime::Call call(stream, kind == ScanKind::inclusive ? "inclusive_scan" : "exclusive_scan");
  call.moves(input, output);
  call.does(ops::arithmetic_of(monoid, input.front().size()));
  const Shape& shape = input.front().shape;
  ops::require_inputs(call, "the input", input, shape, "its first part");
  ops::require_outputs(call, "the output", output, shape, "the input");
  ops::require_apart(call, "the output", output, "the input", input, ops::InPlace::any_field);
  ops::require_foldable(call, input.size(), monoid);
  const ops::Lines lines = options.axis
                               ? ops::Lines::along(shape, ops::require_axis(call, *options.axis, shape))
                               : ops::Lines{1, shape.size(), 1};
  ops::scan_lines(call, kind, lines, input, output, monoid);
}

}  // namespace anywarp
