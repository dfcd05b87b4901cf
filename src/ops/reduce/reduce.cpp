#include "ops/reduce/reduce.hpp"

#include "anywarp/reduce.hpp"
#include "anywarp/transform.hpp"
#include "ops/axis/rows.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/common/views.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Bytes that a thread loads before it folds them.
  int bytes = 64;
  /// The most blocks in the first launch. One block then folds their totals.
  int blocks = 1024;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> values = trial_array(stream, count, 1);
  const View<u32> total = trial_array(stream, {}, 2);
  return {[=, &stream] { reduce(stream, values, total, plus); }, {total.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "reduce",
    {"transform_reduce", "dot", "argmin", "argmax"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {64, 128, 256, 512, 1024}},
     {"bytes", &Knobs::bytes, 4, 512, {16, 64, 128, 256}},
     {"blocks", &Knobs::blocks, 1, 65535, {256, 1024, 4096, 16384}}},
    {{"nvidia", {.block = 512, .bytes = 128, .blocks = 8192}},
     {"software", {.block = 64, .bytes = 16, .blocks = 256}}},
};

/// For so few tiles, a second launch would take longer.
constexpr std::size_t tiles_for_one_block = 2;

Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  const Knobs& knobs = tuning.for_device(call.device());
  Thresholds::Sizes sizes;
  for (const detail::Monoid& monoid : {detail::make_monoid(Builtin::plus, {type}),
                                       detail::make_monoid(Builtin::argmax, {type, DType::i64})}) {
    const std::size_t tile = Tiling::choose(call, monoid, knobs.block, knobs.bytes).size();
    sizes.insert(sizes.end(), {tile, tiles_for_one_block * tile, knobs.blocks * tile});
  }
  return sizes;
}
const Thresholds thresholds{"reduce", find_thresholds};

void reduce_kernel(Tiling tiling, const Elements& elements, const Operator& op, const Elements& totals,
                   const Value<u64>& count, const Value<u64>& run_length) {
  PackVar running(op.identity);
  for_each_tile(count, run_length, tiling.size(), [&](const TileRange& range) {
    const RawTile tile = load_tile(elements, tiling.layout(), range, op.identity);
    // If operands may change places, each thread keeps its own total and the block meets only once.
    const Pack more =
        op.commutes ? collectives::fold(tile.items, op.combine) : detail::block_reduce(tile, op.combine);
    running.set(op.combine(running.get(), more));
  });
  const Pack total =
      op.commutes ? detail::block_reduce(detail::single_item(running.get()), op.combine) : running.get();
  when(thread_id() == 0, [&] { totals.store(block_id(), total); });
}

Lines require_lines(const Call& call, const Columns& input, const Columns& totals, int given_axis,
                    std::size_t axes = 1) {
  const Shape& shape = input.front().shape;
  require_inputs(call, "the input", input, shape, "its first part");
  const std::size_t axis = require_axis(call, given_axis, shape);
  Shape kept = shape;
  for (std::size_t i = 0; i < axes; ++i)
    kept = with_extent(kept, require_axis(call, static_cast<int>(axis), kept), std::nullopt);
  require_outputs(call, "the output", totals, kept, "the input without the axis");
  require_apart(call, "the output", totals, "the input", input, InPlace::never);
  return Lines::along(shape, axis, axes);
}

}  // namespace

void run_reduce(const Call& call, const Columns& elements, const detail::Function* map,
                const detail::Monoid& monoid, const Columns& result) {
  if (const std::vector<std::size_t> axes = memory_order(elements.front());
      !axes.empty() && takes_any_order(monoid))
    return run_reduce(call, permuted(elements, axes), map, monoid, result);
  if (const Lines whole{1, elements.front().size(), 1}; folds_by_rows(call, whole))
    return reduce_rows(call, whole, elements, map, monoid, result);
  const Knobs& knobs = tuning.for_device(call.device());
  const Tiling tiling = Tiling::choose(call, monoid, knobs.block, knobs.bytes);
  const std::size_t count = elements.front().size();
  const Runs runs = Runs::split(call, count, tiling.size(),
                                count <= tiles_for_one_block * tiling.size() ? 1 : knobs.blocks);
  if (runs.blocks == 1) return reduce_runs(call, elements, map, monoid, tiling, runs, result);
  const Columns totals = scratch_for(call, monoid, runs.blocks);
  reduce_runs(call, elements, map, monoid, tiling, runs, totals);
  run_reduce(call, totals, nullptr, monoid, result);
}

bool takes_any_order(const detail::Monoid& monoid) {
  const bool may_round = monoid.builtin == Builtin::plus || monoid.builtin == Builtin::multiplies;
  return monoid.builtin != Builtin::none && !monoid.restarts &&
         !(may_round && std::ranges::any_of(monoid.types, is_float));
}

Columns scratch_for(const Call& call, const detail::Monoid& monoid, std::size_t count) {
  Columns columns;
  columns.reserve(monoid.types.size());
  for (const DType type : monoid.types) columns.push_back(call.scratch(type, count));
  return columns;
}

void reduce_runs(const Call& call, const Columns& elements, const detail::Function* map,
                 const detail::Monoid& monoid, const Tiling& tiling, const Runs& runs,
                 const Columns& totals) {
  launch(call, {"reduce", tiling.block, runs.blocks}, reduce_kernel, Fixed<Tiling>{tiling},
         MappedOperands{inputs(elements), map}, Folding{monoid}, Operands(totals, true, false),
         Passed<u64>{elements.front().size()}, Passed<u64>{runs.length});
}

}  // namespace ops

void detail::reduce(Stream& stream, const char* op, const Columns& inputs, const Function* map,
                    const Monoid& monoid, const Columns& result) {
  const runtime::Call call(stream, op);
  const Columns elements = ops::broadcast_inputs(call, inputs, ops::common_shape(inputs));
  ops::require_foldable(call, map != nullptr ? map->results.size() : inputs.size(), monoid);
  call.moves(elements, result);
  call.does(ops::arithmetic_of(monoid, elements.front().size()));
  if (map != nullptr) call.does(ops::arithmetic_of(*map, elements.front().size()));
  ops::run_reduce(call, elements, map, monoid, result);
}

Scalar<i64> detail::find_extreme(Stream& stream, const RawView& input, Builtin which) {
  const runtime::Call call(stream, which == Builtin::argmin ? "argmin" : "argmax");
  call.moves(input);
  call.require_on_device("the input", input);
  if (input.size() == 0) reject("{}: expected at least one element, but the input has none", call.op);
  Columns pairs{input};
  indices(input.shape).append_columns(pairs);
  Scalar<i64> position(stream);
  ops::run_reduce(call, pairs, nullptr, make_monoid(which, {input.dtype, DType::i64}),
                  {call.scratch(input.dtype, {}), position.raw()});
  return position;
}

void detail::reduce_axis(Stream& stream, const Columns& input, const Columns& totals, const Monoid& monoid,
                         const ReduceOptions& options, std::size_t axes) {
  const runtime::Call call(stream, "reduce");
  call.moves(input, totals);
  call.does(ops::arithmetic_of(monoid, input.front().size()));
  const ops::Lines lines = ops::require_lines(call, input, totals, options.axis, axes);
  ops::require_foldable(call, input.size(), monoid);
  ops::reduce_lines(call, lines, input, monoid, totals);
}

void detail::find_extremes(Stream& stream, const RawView& input, const RawView& positions, Builtin which,
                           const ReduceOptions& options) {
  const runtime::Call call(stream, which == Builtin::argmin ? "argmin" : "argmax");
  call.moves(input, positions);
  Columns pairs{input};
  const ops::Lines lines = ops::require_lines(call, pairs, {positions}, options.axis);
  if (lines.length == 0)
    reject("{}: expected at least one element along axis {}, but the input has none", call.op, options.axis);
  indices(input.shape).append_columns(pairs);
  // The kernels for a processor's cores never read a total back, so the extremes go to a view with no memory.
  Columns totals;
  if (call.runs_on_cores()) {
    indices(positions.shape).append_columns(totals);
  } else {
    totals.push_back(call.scratch(input.dtype, positions.shape));
  }
  totals.push_back(positions);
  ops::reduce_lines(call, lines, pairs, make_monoid(which, {input.dtype, DType::i64}), totals);
  const View<i64> found(positions);
  anywarp::transform(stream, found, found,
                     [&](auto flat) { return flat / arg(lines.inner) % arg(lines.length); });
}

}  // namespace anywarp
