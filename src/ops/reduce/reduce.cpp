#include "ops/reduce/reduce.hpp"

#include "anywarp/reduce.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "runtime/tuning.hpp"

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

const runtime::TuningTable<Knobs> tuning{
    "reduce",
    {{"block", &Knobs::block, 32, 1024},
     {"bytes", &Knobs::bytes, 4, 512},
     {"blocks", &Knobs::blocks, 1, 65535}},
    {{"nvidia", {.block = 512, .bytes = 128, .blocks = 8192}},
     {"software", {.block = 64, .bytes = 16, .blocks = 256}}},
};

void reduce_kernel(Tiling tiling, const Elements& source, const Map& map, const Operator& op,
                   const Elements& totals, const Value<u64>& count, const Value<u64>& run_length) {
  const Elements elements = source.mapped(map);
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

void run_reduce(const Call& call, const Columns& elements, const detail::Function* map,
                const detail::Monoid& monoid, const Columns& result) {
  if (call.runs_natively() && map == nullptr && reduce_on_cpu(call, elements, monoid, result)) return;
  constexpr std::size_t tiles_for_one_block = 2;  // A second launch would take longer.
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

}  // namespace

Columns scratch_for(const Call& call, const detail::Monoid& monoid, std::size_t count) {
  Columns columns;
  columns.reserve(monoid.types.size());
  for (const DType type : monoid.types) columns.push_back(call.scratch(type, count));
  return columns;
}

void reduce_runs(const Call& call, const Columns& elements, const detail::Function* map,
                 const detail::Monoid& monoid, const Tiling& tiling, const Runs& runs,
                 const Columns& totals) {
  launch(call, {"reduce", tiling.block, runs.blocks}, reduce_kernel, Fixed<Tiling>{tiling}, inputs(elements),
         Mapping{map}, Folding{monoid}, Operands(totals, true, false), Passed<u64>{elements.front().size()},
         Passed<u64>{runs.length});
}

}  // namespace ops

void detail::reduce(Stream& stream, const char* op, const Columns& inputs, const Function* map,
                    const Monoid& monoid, const Columns& result) {
  const runtime::Call call(stream, op);
  const Columns elements = ops::broadcast_inputs(call, inputs, ops::common_shape(inputs));
  const std::size_t scalars = monoid.types.size();
  ops::require_scalars(call, "an element", map != nullptr ? map->results.size() : inputs.size(), "the total",
                       scalars);
  if (monoid.builtin == Builtin::none) {
    ops::require_scalars(call, "the operator's result", monoid.function.results.size(), "the total", scalars);
  }
  ops::run_reduce(call, elements, map, monoid, result);
}

Scalar<i64> detail::find_extreme(Stream& stream, const RawView& input, Builtin which) {
  const runtime::Call call(stream, which == Builtin::argmin ? "argmin" : "argmax");
  call.require_on_device("the input", input);
  if (input.size() == 0) reject("{}: expected at least one element, but the input has none", call.op);
  Columns pairs{input};
  indices(input.shape).append_columns(pairs);
  Scalar<i64> position(stream);
  ops::run_reduce(call, pairs, nullptr, make_monoid(which, {input.dtype, DType::i64}),
                  {call.scratch(input.dtype, {}), position.raw()});
  return position;
}

}  // namespace anywarp
