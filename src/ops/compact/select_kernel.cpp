// Stream compaction. Each row of a warp's items is consecutive in the input, so a ballot ranks it, and what
// is kept of it leaves in one coalesced store. No shared memory limits the tile.

#include "ops/compact/select_kernel.hpp"

#include "anywarp/collectives.hpp"
#include "ops/common/tiling.hpp"
#include "ops/scan/look_back.hpp"

namespace anywarp::ops {
namespace {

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
  /// The last marked item, if there is one.
  Value<u32> last() const {
    Value<u32> item = 0;
    for (u32 i = 0; i < words_.size(); ++i)
      item = select(words_[i] != 0, 32 * i + 31 - countl_zero(words_[i]), item);
    return item;
  }
  Value<u32> count() const {
    Value<u32> sum = 0;
    for (const Value<u32>& word : words_) sum += popcount(word);
    return sum;
  }

 private:
  std::vector<Value<u32>> words_;
  unsigned size_ = 0;
};

Any lanes_below(const Any& voters) { return voters & ((cast(1, voters.dtype()) << lane_id()) - 1); }

/// `equal` is a user's lambda, or else gives the two elements back.
Marks mark_run_starts(const RawTile& tile, const Elements& input, const TileRange& range, const Map& equal) {
  const Value<u64> mine = range.first + tile.layout.first();
  Pack row_above = input.load(clamp(mine - lane_id(), 1U, range.end) - 1);
  Value<bool> is_first = mine == 0;
  Marks marks;
  for (const Pack& item : tile.items) {
    Pack both = detail::shuffle(detail::choose(lane_id() == warp_size() - 1, row_above, item), lane_id() - 1);
    both.insert(both.end(), item.begin(), item.end());
    const Pack verdict = equal(both);
    Value<bool> same = verdict.size() == 1 ? Value<bool>(verdict[0]) : true;
    for (std::size_t i = 0; i < verdict.size() / 2; ++i) same = same && both[i] == item[i];
    marks.push_back(!same || std::exchange(is_first, false));
    row_above = item;
  }
  return marks;
}

/// Replaces each value by the total, within the warp, of the run of the element before it. Gives the total of
/// the warp's last run.
Pack total_runs_in_warp(std::vector<Pack>& values, const Marks& starts, const Operator& op) {
  const Value<u32> lane = lane_id();
  Pack open = op.identity;
  for (unsigned i = 0; i < values.size(); ++i) {
    const Any voters = detail::ballot(starts[i]);
    const Any up_to_here = voters << (8 * size_of(voters.dtype()) - 1 - lane);
    const Value<u32> reach = min(countl_zero(up_to_here), lane);
    Pack total = values[i];
    for (unsigned distance = 1; distance < warp_size(); distance *= 2) {
      total = detail::choose(reach >= distance, op.combine(detail::shuffle(total, lane - distance), total),
                             total);
    }
    total = detail::choose(up_to_here == 0, op.combine(open, total), total);
    values[i] = detail::choose(lane == 0, open, detail::shuffle(total, lane - 1));
    open = detail::shuffle(total, warp_size() - 1);
  }
  return open;
}

/// The elements from the warp's last start, or from its first element, on.
Value<u32> last_run_length(const Marks& starts, const Value<u32>& present) {
  const Value<u32> my_last = select(starts.count() > 0, starts.last() * warp_size() + lane_id(), 0);
  return warp_reduce(present, plus) - warp_reduce(my_last, maximum);
}

/// The place in its warp of the last of the `voters` in a row, or `otherwise` if there is none.
Value<u32> last_place(const Any& voters, unsigned row, const Value<u32>& otherwise) {
  return select(voters != 0,
                static_cast<u32>(row * warp_size() + 8 * size_of(voters.dtype()) - 1) - countl_zero(voters),
                otherwise);
}

Pack without_count(const Pack& summary) { return {summary.begin(), summary.end() - 1}; }

}  // namespace

void select_kernel(SelectPlan plan, const Elements& input, const Elements& flags, const Map& test,
                   const Elements& values, const Operator& op, const Elements& output, const Elements& totals,
                   const Out<Dynamic>& state, const Elements& summaries, const Out<i64>& kept_count,
                   const Value<u64>& count) {
  const TileLayout layout{plan.items, 1, warp_size()};
  // Writing starts at the end, which summing up has left in the cache.
  const Value<u32> in_order = plan.stage == Stage::single_pass ? take_ticket(state) : block_id();
  const Value<u32> number = plan.stage == Stage::write ? block_count() - 1 - in_order : in_order;
  const TileRange range{cast<u64>(number) * layout.size(), count};
  const Value<u32> present =
      min((max(range.count(layout), layout.first()) - layout.first() + (layout.team - 1)) / layout.team,
          layout.items);

  Marks marks;
  if (plan.kind == Selection::Kind::flagged) {
    for (const Pack& flag : load_tile(flags, layout, range, flags.zeros()).items) marks.push_back(flag[0]);
  }
  const RawTile tile =
      load_tile(input, layout, range, input.load(range.first));  // A test sees real elements only.
  std::vector<Pack> run_totals =
      load_tile(values, layout, range, values.empty() ? Pack{} : op.identity).items;
  for (const Elements* read : {&flags, &input, &values}) {
    if (plan.ahead != 0) read->prefetch(range.first + plan.ahead, layout.size(), count);
  }
  if (plan.kind == Selection::Kind::run_starts) marks = mark_run_starts(tile, input, range, test);
  if (plan.kind == Selection::Kind::passing) {
    for (const Pack& item : tile.items) marks.push_back(test(item)[0]);
  }
  marks.keep_first(present);

  Operator across = op.restarting(plan.counter);
  across.commutes = totals.empty();
  Pack summary{cast(marks.count(), plan.counter)};
  if (!totals.empty()) {
    const Any starts = warp_reduce(summary[0], plus);
    summary = values.empty() ? detail::convert_like({last_run_length(marks, present)}, op.identity)
                             : total_runs_in_warp(run_totals, marks, op);
    summary.push_back(starts);
    summary = detail::choose(lane_id() == 0, summary, across.identity);
  }
  RawTile threads = detail::single_item(summary);
  if (plan.stage == Stage::summarise) {
    const Pack whole = detail::block_reduce(threads, across.combine);
    when(thread_id() == 0, [&] { summaries.store(number, whole); });
    return;
  }

  const auto tiles_before = [&](const Pack& own) {
    const Pack before = plan.stage == Stage::single_pass
                            ? LookBack(state, across, plan.window).exchange(number, own)
                            : summaries.load(number);
    when(number == block_count() - 1 && lane_id() == 0, [&] {
      const Pack all = across.combine(before, own);
      kept_count[0] = all.back();
      totals.store(all.back() - 1, without_count(all));
    });
    return Pack(before);
  };
  collectives::scan_tile(threads, {across.combine, across.identity, true, tiles_before});

  const Pack warps_before = detail::shuffle(threads.items[0], 0);
  const Any mine = cast(range.first + layout.first(), plan.counter);
  const Any all_kept = plan.rest == detail::Rest::kept ? summaries.load(block_count())[0] : Any();
  Any row_start = warps_before.back();
  Value<u32> run_start = 0;
  for (unsigned i = 0; i < plan.items; ++i) {
    const Any voters = detail::ballot(marks[i]);
    const Any rank = row_start + popcount(lanes_below(voters));
    row_start += popcount(voters);
    if (plan.rest == detail::Rest::kept) {
      when(i < present, [&] {
        output.store(select(marks[i], rank, all_kept + mine + layout.offset(i) - rank), tile.items[i]);
      });
      continue;
    }
    when(marks[i], [&] { output.store(rank, tile.items[i]); });
    if (totals.empty()) continue;
    if (values.empty()) {
      run_totals[i] = detail::convert_like(
          {i * warp_size() + lane_id() - last_place(lanes_below(voters), i, run_start)}, op.identity);
      run_start = last_place(voters, i, run_start);
    }
    const Pack ended = detail::choose(rank == warps_before.back(),
                                      op.combine(without_count(warps_before), run_totals[i]), run_totals[i]);
    when(marks[i] && rank > 0, [&] { totals.store(rank - 1, ended); });
  }
}

}  // namespace anywarp::ops
