// The launches and the tuning of stream compaction.

#include "anywarp/transform.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/compact/select_kernel.hpp"
#include "ops/reduce/reduce.hpp"
#include "ops/scan/look_back.hpp"
#include "ops/scan/scan.hpp"

namespace anywarp::ops {
namespace {

struct Knobs {
  int block = 256;
  /// Bytes of registers that a thread's items take.
  int bytes = 64;
  /// The same from `large_from` MiB on, as for the scan.
  int large_block = 256;
  int large_bytes = 64;
  int large_from = 64;
  /// For a large `reduce_by_key`: the bytes of a thread's keys and values, and how many of them are
  /// neighbours.
  int keyed_bytes = 32;
  int neighbours = 2;
  int window = 1;
  /// KiB from a tile to the one that it prefetches, or 0 for none.
  int ahead = 0;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> values = trial_array(stream, count, 1);
  const View<u32> kept = trial_array(stream, count, 2);
  const View<u32> few_kept = trial_array(stream, count / 8, 3);
  const View<u32> keys = Array<u32>(stream, count);
  transform(stream, values, keys, [](auto x) { return x % 8 == 0; });
  const View<u32> first_keys = trial_array(stream, count, 4);
  const View<u32> totals = trial_array(stream, count, 5);
  const auto run = [=, &stream] {
    reduce_by_key(stream, keys, values, first_keys, totals);
    const auto odd = [](auto x) { return x % 2 == 1; };
    copy_if(stream, values, kept, odd);
    copy_if(stream, values.slice(0, few_kept.size()), few_kept, odd);
  };
  return {run, {kept.raw(), few_kept.raw(), first_keys.raw(), totals.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "compact",
    {"copy_if", "partition", "unique", "run_length_encode", "reduce_by_key"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512}},
     {"bytes", &Knobs::bytes, 4, 512, {32, 64, 128}},
     {"large_block", &Knobs::large_block, 32, 1024, {256, 512, 1024}},
     {"large_bytes", &Knobs::large_bytes, 4, 512, {64, 128, 192, 256, 384}},
     {"large_from", &Knobs::large_from, 0, 1 << 20},
     {"keyed_bytes", &Knobs::keyed_bytes, 8, 512, {64, 128, 192, 256}},
     {"neighbours", &Knobs::neighbours, 1, 16, {2, 4}},
     {"ahead", &Knobs::ahead, 0, 1 << 20, {0, 2048, 8192}},
     {"window", &Knobs::window, 1, 8, {1, 2}}},
    {{"sm_90",
      {.block = 256,
       .bytes = 128,
       .large_block = 256,
       .large_bytes = 384,
       .keyed_bytes = 128,
       .ahead = 10240}},
     {"vulkan/nvidia",
      {.block = 256, .bytes = 128, .large_block = 256, .large_bytes = 384, .keyed_bytes = 256}},
     {"nvidia", {.block = 256, .bytes = 128, .large_block = 256, .large_bytes = 384, .keyed_bytes = 128}},
     {"software", {.block = 64, .bytes = 16, .large_block = 64, .large_bytes = 16}}},
};

struct SelectTile {
  unsigned block;
  std::size_t items;
  std::size_t neighbours;
};

SelectTile choose_tile(const Call& call, std::size_t item_bytes, bool large, bool by_key) {
  const Knobs& knobs = tuning.for_device(call.device());
  // Scanning values takes as many registers again.
  const int bytes = large ? (by_key ? knobs.keyed_bytes : knobs.large_bytes) : knobs.bytes / (by_key ? 2 : 1);
  const std::size_t most = std::max<std::size_t>(bytes / item_bytes, 1);
  const std::size_t neighbours = by_key ? std::bit_floor(std::min<std::size_t>(most, knobs.neighbours)) : 1;
  return {fit_block(call, large ? knobs.large_block : knobs.block), most / neighbours * neighbours,
          neighbours};
}

Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  const Knobs& knobs = tuning.for_device(call.device());
  Thresholds::Sizes sizes;
  for (const bool by_key : {false, true}) {
    const std::size_t item_bytes = size_of(detail::widen(type)) * (by_key ? 2 : 1);
    sizes.push_back((static_cast<std::size_t>(knobs.large_from) << 20) / item_bytes);
    for (const bool large : {false, true}) {
      const SelectTile tile = choose_tile(call, item_bytes, large, by_key);
      sizes.push_back(tile.items * tile.block);
    }
  }
  return sizes;
}
const Thresholds thresholds{"compact", find_thresholds};

}  // namespace

Scalar<i64> run_select(const Call& call, const Columns& input, const Selection& selection,
                       const Selected& selected) {
  Scalar<i64> kept(call.stream);
  const std::size_t count = input.front().size();
  if (count == 0) {
    call.state.zero(kept.raw());
    return kept;
  }
  const Knobs& knobs = tuning.for_device(call.device());
  const detail::RunTotals& totals = selected.totals;
  const bool by_key = !totals.values.empty();
  const std::size_t item_bytes = staged_bytes(input) + (by_key ? staged_bytes(totals.output) : 0);
  const bool single_pass = selected.rest == detail::Rest::dropped && LookBack::works_on(call.capabilities());
  const bool large = single_pass && (count * item_bytes >> 20) >= static_cast<std::size_t>(knobs.large_from);
  const SelectTile tile = choose_tile(call, item_bytes, large, by_key);
  const std::size_t tiles = ceil_div(count, tile.items * tile.block);
  const DType counter = index_type(count);
  const detail::Monoid op = totals.output.empty() ? detail::make_monoid(Builtin::plus, {}) : totals.monoid;
  const detail::Monoid across =
      totals.output.empty() ? detail::make_monoid(Builtin::plus, {counter}) : restarting(op, counter);

  const RawView state =
      single_pass ? call.scratch(DType::u64, LookBack::state_words(across.types, tiles)) : kept.raw();
  const Columns summaries = single_pass ? Columns{} : scratch_for(call, across, tiles + 1);
  const auto run = [&](Stage stage) {
    const SelectPlan plan{single_pass ? elements_in(knobs.ahead, joined(input, totals.values)) : 0,
                          static_cast<u16>(tile.items),
                          static_cast<u8>(tile.neighbours),
                          static_cast<u8>(knobs.window),
                          stage,
                          selection.kind,
                          selected.rest,
                          counter};
    launch(call, {stage == Stage::summarise ? "summarise_selection" : "select", tile.block, tiles},
           select_kernel, Fixed<SelectPlan>{plan}, by_key ? inputs(input) : scalar_inputs(input),
           scalar_inputs(selection.flags), Mapping{selection.test}, inputs(totals.values), Folding{op},
           scalar_outputs(selected.elements), scalar_outputs(totals.output), Writes{state},
           scalar_outputs(summaries), Typed<i64>{kept.raw()}, Passed<u64>{count});
  };
  if (single_pass) {
    call.state.zero(state);
    run(Stage::single_pass);
  } else {
    run(Stage::summarise);
    run_scan(call, ScanKind::exclusive, summaries, summaries, across);
    run(Stage::write);
  }
  return kept;
}

}  // namespace anywarp::ops
