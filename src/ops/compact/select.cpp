// Stream compaction. Each row of a warp's items is consecutive in the input, so a ballot ranks it, and what
// is kept of it leaves in one coalesced store. No shared memory limits the tile.

#include "ops/compact/select.hpp"

#include "anywarp/transform.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/tiling.hpp"
#include "ops/common/trial.hpp"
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
  int window = 1;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> values = trial_array(stream, count, 1);
  const View<u32> kept = trial_array(stream, count, 2);
  const View<u32> few_kept = trial_array(stream, count / 8, 3);
  const auto run = [=, &stream] {
    const auto odd = [](auto x) { return x % 2 == 1; };
    copy_if(stream, values, kept, odd);
    copy_if(stream, values.slice(0, few_kept.size()), few_kept, odd);
  };
  return {run, {kept.raw(), few_kept.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "compact",
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512}},
     {"bytes", &Knobs::bytes, 4, 512, {32, 64, 128}},
     {"large_block", &Knobs::large_block, 32, 1024, {256, 512, 1024}},
     {"large_bytes", &Knobs::large_bytes, 4, 512, {64, 128, 192, 256, 384}},
     {"large_from", &Knobs::large_from, 0, 1 << 20},
     {"window", &Knobs::window, 1, 8, {1, 2}}},
    {{"nvidia", {.block = 256, .bytes = 128, .large_block = 512, .large_bytes = 160}},
     {"software", {.block = 64, .bytes = 16, .large_block = 64, .large_bytes = 16}}},
};

/// Without a look-back, or where the total must be known first, one launch counts each tile and another
/// writes.
enum class Stage : u8 { single_pass, count, write };

struct Plan {
  u8 items;
  u8 window;
  Stage stage;
  Selection::Kind kind;
  detail::Rest rest;
  DType counter;
};

/// A bit for each of a thread's items.
class Marks {
 public:
  void push_back(const Value<bool>& mark) {
    if (size_ % 32 == 0) words_.emplace_back(0);
    words_.back() |= select(mark, 1U << size_++ % 32, 0U);
  }
  void keep_first(const Value<u32>& count) {
    for (u32 i = 0; i < words_.size(); ++i)
      words_[i] &= cast<u32>(~(~u64{0} << (clamp(count, 32 * i, 32 * i + 32) - 32 * i)));
  }
  Value<bool> operator[](unsigned item) const { return (words_[item / 32] & (1U << item % 32)) != 0; }
  Value<u32> count() const {
    Value<u32> sum = 0;
    for (const Value<u32>& word : words_) sum += popcount(word);
    return sum;
  }

 private:
  std::vector<Value<u32>> words_;
  unsigned size_ = 0;
};

Marks mark_run_starts(const RawTile& tile, const Elements& input, const TileRange& range, const Map& equal) {
  const Value<u64> mine = range.first + tile.layout.first();
  const Value<u64> warp_first = min(mine - lane_id(), range.end);
  Pack row_above = input.load(max(warp_first, 1U) - 1);
  Marks marks;
  for (const Pack& item : tile.items) {
    Pack both = detail::shuffle(detail::choose(lane_id() == warp_size() - 1, row_above, item), lane_id() - 1);
    both.insert(both.end(), item.begin(), item.end());
    const Pack verdict = equal(both);  // The pair itself if there is no test.
    Value<bool> same = verdict.size() == 1 ? Value<bool>(verdict[0]) : true;
    for (std::size_t i = 0; i < verdict.size() / 2; ++i) same = same && both[i] == item[i];
    marks.push_back(&item == tile.items.data() ? !same || mine == 0 : !same);
    row_above = item;
  }
  return marks;
}

/// `state` is the look-back's, or else has a count for each tile and one for all.
void select_kernel(Plan plan, const Elements& input, const Elements& flags, const Map& test,
                   const Elements& output, const Elements& positions, const Out<Dynamic>& state,
                   const Out<i64>& total, const Value<u64>& count) {
  const TileLayout layout{plan.items, 1, warp_size()};
  const Value<u32> number = plan.stage == Stage::single_pass ? take_ticket(state) : block_id();
  const TileRange range{cast<u64>(number) * layout.size(), count};
  Marks marks;
  if (plan.kind == Selection::Kind::flagged) {
    for (const Pack& flag : load_tile(flags, layout, range, flags.zeros()).items) marks.push_back(flag[0]);
  }
  const RawTile tile =
      load_tile(input, layout, range, input.load(range.first));  // A test sees real elements only.
  if (plan.kind == Selection::Kind::run_starts) marks = mark_run_starts(tile, input, range, test);
  if (plan.kind == Selection::Kind::passing) {
    for (const Pack& item : tile.items) marks.push_back(test(item)[0]);
  }
  const Value<u32> present =
      (max(range.count(layout), layout.first()) - layout.first() + (layout.team - 1)) / layout.team;
  marks.keep_first(present);

  const detail::Monoid counting = detail::make_monoid(Builtin::plus, {plan.counter});
  const Operator sum = Folding{counting}.declare();
  RawTile threads = detail::single_item({cast(marks.count(), plan.counter)});
  if (plan.stage == Stage::count) {
    const Any kept = detail::block_reduce(threads, sum.combine)[0];
    when(thread_id() == 0, [&] { state[number] = kept; });
    return;
  }
  const auto kept_before = [&](const Pack& kept) {
    const Pack before = plan.stage == Stage::single_pass
                            ? LookBack(state, sum, plan.window).exchange(number, kept)
                            : Pack{cast(state[number], plan.counter)};
    when(number == block_count() - 1 && lane_id() == 0, [&] {
      total[0] = before[0] + kept[0];
      positions.store(before[0] + kept[0], {count});
    });
    return before;
  };
  collectives::scan_tile(threads, {sum.combine, sum.identity, true, kept_before});

  const Any all_kept = cast(state[block_count()], plan.counter);
  const Any mine = cast(range.first + layout.first(), plan.counter);
  Any row_start = detail::shuffle(threads.items[0], 0)[0];
  for (unsigned i = 0; i < plan.items; ++i) {
    const Any voters = detail::ballot(marks[i]);
    const Any rank = row_start + popcount(voters & ((cast(1, voters.dtype()) << lane_id()) - 1));
    const Any position = mine + layout.offset(i);
    row_start += popcount(voters);
    if (plan.rest == detail::Rest::kept) {
      when(i < present,
           [&] { output.store(select(marks[i], rank, all_kept + position - rank), tile.items[i]); });
      continue;
    }
    when(marks[i], [&] {
      output.store(rank, tile.items[i]);
      positions.store(rank, {position});
    });
  }
}

}  // namespace

Scalar<i64> run_select(const Call& call, const Columns& input, const Selection& selection,
                       const Selected& selected) {
  Scalar<i64> total(call.stream);
  const std::size_t count = input.front().size();
  if (count == 0) {
    call.state.zero(total.raw());
    return total;
  }
  const Knobs& knobs = tuning.for_device(call.device());
  const bool single_pass = selected.rest == detail::Rest::dropped && LookBack::works_on(call.capabilities());
  const bool large =
      single_pass && (count * staged_bytes(input) >> 20) >= static_cast<std::size_t>(knobs.large_from);
  const unsigned block = fit_block(call, large ? knobs.large_block : knobs.block);
  const std::size_t items =
      std::max<std::size_t>((large ? knobs.large_bytes : knobs.bytes) / staged_bytes(input), 1);
  const std::size_t tiles = ceil_div(count, items * block);
  const DType counter = index_type(count);

  const RawView state = single_pass ? call.scratch(DType::u64, LookBack::state_words({counter}, tiles))
                                    : call.scratch(counter, tiles + 1);
  const auto run = [&](Stage stage) {
    const Plan plan{
        static_cast<u8>(items), static_cast<u8>(knobs.window), stage, selection.kind, selected.rest, counter};
    launch(call, {stage == Stage::count ? "count_selected" : "select", block, tiles}, select_kernel,
           Fixed<Plan>{plan}, scalar_inputs(input), scalar_inputs(selection.flags), Mapping{selection.test},
           scalar_outputs(selected.elements), scalar_outputs(selected.positions), Writes{state},
           Typed<i64>{total.raw()}, Passed<u64>{count});
  };
  if (single_pass) {
    call.state.zero(state);
    run(Stage::single_pass);
  } else {
    run(Stage::count);
    run_scan(call, ScanKind::exclusive, {state}, {state}, detail::make_monoid(Builtin::plus, {counter}));
    run(Stage::write);
  }
  return total;
}

}  // namespace anywarp::ops
