// Segmented reduce and scan. Each block scans a window. What a segment gathers before it enters a window
// comes from a scan over the windows' summaries: the total after a window's last end, and whether it has an
// end at all.

#include "ops/segmented/fold.hpp"

#include "anywarp/segmented.hpp"
#include "anywarp/transform.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/folding.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/reduce/reduce.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Bytes of a thread's items.
  int bytes = 60;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> values = trial_array(stream, count, 1);
  const View<u32> offsets = trial_array(stream, count / 100, 2);
  const View<u32> totals = trial_array(stream, offsets.size() - 1, 3);
  transform(stream, indices(offsets.size()), offsets, offsets,
            [](auto i, auto bits) { return 100 * i + bits % 100; });
  return {[=, &stream] { segmented_reduce(stream, values, offsets, totals); }, {totals.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "segmented",
    {"segmented_reduce", "segmented_inclusive_scan", "segmented_exclusive_scan"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512}},
     {"bytes", &Knobs::bytes, 4, 248, {28, 44, 60, 92, 124}}},
    {{"vulkan/nvidia", {.block = 128, .bytes = 92}},
     {"nvidia", {.block = 256, .bytes = 124}},
     {"software", {.block = 64, .bytes = 20}}},
};

/// Scans a window in shared memory.
class WindowScan {
 public:
  /// `carry_in` is that of `TileScan`, on summaries.
  WindowScan(unsigned items, const Window& window, const Offsets& offsets, const Elements& from,
             const Operator& op, const Map& carry_in)
      : staged(op.identity, std::size_t{items} * block_threads()), op_(op) {
    const Heads heads(items);
    sync_block();
    const std::vector<Pack> loaded = load_striped(from, window.first, items, window.elements, op.identity);
    for_each_in_block(window.ends,
                      [&](auto i) { heads.mark(offsets[window.segment + i + 1] - window.first); });
    stage_striped(staged, loaded);
    sync_block();

    mine_ = staged.load_run(thread_rank() * items, items);
    heads_ = heads.mine();
    Pack summary = mine_[0];
    for (unsigned i = 1; i < items; ++i) summary = op.combine(restarted(summary, i), mine_[i]);
    summary.push_back(cast<u32>(heads_ != 0));
    const Operator across = op.restarting(DType::u32);
    RawTile threads = detail::single_item(summary);
    collectives::scan_tile(threads, {across.combine, across.identity, true, carry_in});
    before_.assign(threads.items[0].begin(), threads.items[0].end() - 1);
  }

  /// Replaces this thread's staged elements by their running totals.
  void stage_totals(bool exclusive) const {
    Pack running = before_;
    for (unsigned i = 0; i < mine_.size(); ++i) {
      const Pack earlier = restarted(running, i);
      running = op_.combine(earlier, mine_[i]);
      staged.store(thread_rank() * static_cast<u32>(mine_.size()) + i, exclusive ? earlier : running);
    }
  }

  const SharedPacks staged;

 private:
  Pack restarted(const Pack& total, unsigned item) const {
    return detail::choose((heads_ & (1U << item)) != 0, op_.identity, total);
  }

  const Operator& op_;
  std::vector<Pack> mine_;
  Value<u32> heads_;
  Pack before_;
};

/// Writes the total of what each segment has in the window where it ends.
void reduce_kernel(unsigned items, const In<u64>& cuts, const Offsets& offsets, const Elements& from,
                   const Operator& op, const Elements& totals, const Elements& summaries) {
  const Window window(cuts, block_id());
  const WindowScan scan(items, window, offsets, from, op, [&](const Pack& summary) {
    Pack flagged = summary;
    flagged.back() = min(flagged.back(), 1U);  // So that no sum of them wraps.
    when(lane_id() == 0, [&] { summaries.store(block_id(), flagged); });
    return op.restarting(DType::u32).identity;
  });
  when(window.ends > 0, [&] { scan.stage_totals(false); });
  sync_block();
  for_each_in_block(window.ends, [&](auto i) {
    const Value<u64> segment = window.segment + i;
    const Value<u32> begin = max(offsets[segment], window.first) - window.first;
    const Value<u32> end = offsets[segment + 1] - window.first;
    totals.store(segment, detail::choose(end > begin, scan.staged.load(max(end, 1U) - 1), op.identity));
  });
}

/// A thread takes a window. What enters a block's windows is gathered only where its segment ends, so each
/// summary is read twice at most.
void add_carries_kernel(unsigned items, const In<u64>& cuts, const Offsets& offsets,
                        const Elements& summaries, const Operator& op, const Elements& totals,
                        const Value<u64>& windows, const Value<u64>& steps) {
  const Operator across = op.restarting(DType::u32);
  const Value<u64> first = cast<u64>(block_id()) * block_threads();
  const Value<u64> entering = Window(cuts, first).segment;
  const Window last(cuts, min(first + block_threads(), windows) - 1);
  const Value<u64> begin = select(last.segment + last.ends > entering,
                                  min((offsets[entering] - offsets[0] + entering) / steps, first), first);
  const TileLayout layout{items, 1, 1};
  PackVar before(across.identity);
  for_range(begin, first, layout.size(), [&](auto from) {
    const RawTile more = load_tile(summaries, layout, {from, first}, across.identity);
    const RawTile threads = detail::single_item(collectives::fold(more.items, across.combine));
    before.set(across.combine(before.get(), detail::block_reduce(threads, across.combine)));
  });

  RawTile carries = load_tile(summaries, {.team = warp_size()}, {first, windows}, across.identity);
  collectives::scan_tile(carries,
                         {across.combine, across.identity, true, [&](const Pack&) { return before.get(); }});
  when(global_id() < windows, [&] {
    const Window window(cuts, global_id());
    when(window.ends > 0, [&] {
      const Pack& carry = carries.items[0];
      totals.store(window.segment, op.combine({carry.begin(), carry.end() - 1}, totals.load(window.segment)));
    });
  });
}

/// It reads only what follows a window's last end, which among short segments is little.
void summarise_kernel(unsigned items, const In<u64>& cuts, const Offsets& offsets, const Elements& from,
                      const Operator& op, const Elements& summaries) {
  const Window window(cuts, block_id());
  const Value<u64> end = window.first + window.elements;
  const TileRange open{clamp(offsets[window.segment + window.ends], window.first, end), end};
  const RawTile tile = load_tile(from, {items, 1, warp_size()}, open, op.identity);
  Pack summary = detail::block_reduce(
      op.commutes ? detail::single_item(collectives::fold(tile.items, op.combine)) : tile, op.combine);
  summary.push_back(cast<u32>(window.ends != 0));
  when(thread_id() == 0, [&] { summaries.store(block_id(), summary); });
}

void scan_kernel(unsigned items, bool exclusive, const In<u64>& cuts, const Offsets& offsets,
                 const Elements& from, const Elements& to, const Operator& op, const Elements& carries) {
  const Window window(cuts, block_id());
  const WindowScan scan(items, window, offsets, from, op, [&](const Pack& /*summary*/) {
    return carries.empty() ? op.restarting(DType::u32).identity : carries.load(block_id());
  });
  scan.stage_totals(exclusive);
  sync_block();
  store_staged(to, window.first, scan.staged, items, window.elements);
}

StagedTiling choose_tile(const Call& call, const detail::Types& types) {
  const Knobs& knobs = tuning.for_device(call.device());
  std::size_t bytes = 0;
  for (const DType type : types) bytes += size_of(detail::widen(type));
  return StagedTiling::choose(call, knobs.block, knobs.bytes, bytes, bytes + 8);
}

Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  const std::size_t window = choose_tile(call, {type}).size();
  return {window, 2 * window};
}
const Thresholds thresholds{"segmented", find_thresholds};

struct Job {
  Job(const Call& call, const Segments& segments, const detail::Monoid& monoid)
      : across(restarting(monoid, DType::u32)) {
    tile = choose_tile(call, monoid.types);
    windows = cut_into_windows(call, segments, tile.size());

    summaries = scratch_for(call, across, windows.count);
  }

  Launch each_window(const char* name) const { return {name, tile.block, windows.count}; }

  detail::Monoid across;
  StagedTiling tile{};
  Windows windows{};
  Columns summaries;
};

}  // namespace

void reduce_segments(const Call& call, const Segments& segments, const Columns& from,
                     const detail::Monoid& monoid, const Columns& totals) {
  if (!std::ranges::equal(totals, monoid.types, {},
                          &RawView::dtype)) {  // Parts of a total must not be rounded.
    const Columns wide = scratch_for(call, monoid, totals.front().size());
    if (!segments.offsets.empty()) run_transform(call, totals, wide, nullptr);  // Bad ones change no total.
    reduce_segments(call, segments, from, monoid, wide);
    return run_transform(call, wide, totals, nullptr);
  }
  const Job job(call, segments, monoid);
  const Typed<const u64> cuts{job.windows.cuts};
  launch(call, job.each_window("segmented_reduce"), reduce_kernel, Fixed<unsigned>{job.tile.items}, cuts,
         segments, scalar_inputs(from), Folding{monoid}, scalar_outputs(totals),
         scalar_outputs(job.summaries));
  if (job.windows.count <= 1) return;
  launch(call, {"add_carries", job.tile.block, ceil_div(job.windows.count, job.tile.block)},
         add_carries_kernel, Fixed<unsigned>{job.tile.items}, cuts, segments, scalar_inputs(job.summaries),
         Folding{monoid}, scalar_outputs(totals), Passed<u64>{job.windows.count},
         Passed<u64>{job.tile.size()});
}

void scan_segments(const Call& call, ScanKind kind, const Segments& segments, const Columns& from,
                   const Columns& to, const detail::Monoid& monoid, const detail::Function* map) {
  const MappedOperands elements{scalar_inputs(from), map};
  Job job(call, segments, monoid);
  const Typed<const u64> cuts{job.windows.cuts};
  const Fixed<unsigned> items{job.tile.items};
  if (job.windows.count > 1) {
    launch(call, job.each_window("summarise_windows"), summarise_kernel, items, cuts, segments, elements,
           Folding{monoid}, scalar_outputs(job.summaries));
    run_scan(call, ScanKind::exclusive, job.summaries, job.summaries, job.across);
  } else {
    job.summaries.clear();
  }
  launch(call, job.each_window("segmented_scan"), scan_kernel, items,
         Fixed<bool>{kind == ScanKind::exclusive}, cuts, segments, elements, scalar_outputs(to),
         Folding{monoid}, scalar_inputs(job.summaries));
}

}  // namespace ops

void detail::segmented_reduce(Stream& stream, const Columns& input, const RawView& offsets,
                              const Columns& totals, const Monoid& monoid) {
  using namespace ops;
  const Call call(stream, "segmented_reduce");
  call.moves(input, offsets, totals);
  call.does(arithmetic_of(monoid, input.front().size()));
  const Segments segments = Segments::given(call, offsets, require_sequence(call, "the input", input));
  require_outputs(call, "the totals", totals, segments.count, "the offsets less one");
  require_apart(call, "the output", totals, "the input", input, InPlace::never);
  require_apart(call, "the output", totals, "the offsets", {offsets}, InPlace::never);
  require_foldable(call, input.size(), monoid);
  reduce_segments(call, segments, input, monoid, totals);
}

void detail::segmented_scan(Stream& stream, ScanKind kind, const Columns& input, const RawView& offsets,
                            const Columns& output, const Monoid& monoid) {
  using namespace ops;
  const Call call(stream,
                  kind == ScanKind::inclusive ? "segmented_inclusive_scan" : "segmented_exclusive_scan");
  call.moves(input, offsets, output);
  call.does(arithmetic_of(monoid, input.front().size()));
  const Segments segments = Segments::given(call, offsets, require_sequence(call, "the input", input));
  require_outputs(call, "the output", output, segments.elements, "the input");
  require_apart(call, "the output", output, "the input", input, InPlace::any_field);
  require_apart(call, "the output", output, "the offsets", {offsets}, InPlace::never);
  require_foldable(call, input.size(), monoid);
  scan_segments(call, kind, segments, input, output, monoid);
}

}  // namespace anywarp
