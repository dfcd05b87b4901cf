// Stream compaction. Each row of a warp's items is consecutive in the input, so a ballot ranks it, and what
// is kept of it leaves in one coalesced store. No shared memory limits the tile.
//
// Values are scanned as well, and then a thread takes several neighbours, which saves most of the shuffles.

#include "ops/compact/select_kernel.hpp"

#include "anywarp/collectives.hpp"
#include "ops/common/folding.hpp"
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
  const unsigned run = tile.layout.run;
  const Value<u64> mine = range.first + tile.layout.first();
  Pack row_above = input.load(clamp(mine - lane_id() * run, 1U, range.end) - 1);
  Value<bool> is_first = mine == 0;
  const auto element_before = [&](unsigned i) {
    if (i % run != 0) return tile.items[i - 1];
    const Pack& my_last = tile.items[i + run - 1];
    return detail::shuffle(
        detail::choose(lane_id() == warp_size() - 1, std::exchange(row_above, my_last), my_last),
        lane_id() - 1);
  };
  Marks marks;
  for (unsigned number = 0; number < tile.items.size(); ++number) {
    const Pack& item = tile.items[number];
    Pack both = element_before(number);
    both.insert(both.end(), item.begin(), item.end());
    const Pack verdict = equal(both);
    Value<bool> same = verdict.size() == 1 ? Value<bool>(verdict[0]) : true;
    for (std::size_t i = 0; i < verdict.size() / 2; ++i) same = same && both[i] == item[i];
    marks.push_back(!same || std::exchange(is_first, false));
  }
  return marks;
}

/// How many of this thread's items exist.
Value<u32> count_present(const TileLayout& layout, const TileRange& range) {
  const unsigned row = layout.team * layout.run;
  const Value<u32> from_mine = max(range.count(layout), layout.first()) - layout.first();
  return min(from_mine / row * layout.run + min(from_mine % row, layout.run), layout.items);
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
  const TileLayout layout{plan.items, plan.run, warp_size()};
  // Writing starts at the end, which summing up has left in the cache.
  const Value<u32> in_order = plan.stage == Stage::single_pass ? take_ticket(state) : block_id();
  const Value<u32> number = plan.stage == Stage::write ? block_count() - 1 - in_order : in_order;
  const TileRange range{cast<u64>(number) * layout.size(), count};
  const Value<u32> present = count_present(layout, range);

  Marks marks;
  if (plan.kind == Selection::Kind::flagged) {
    for (const Pack& flag : load_tile(flags, layout, range, flags.zeros()).items) marks.push_back(flag[0]);
  }
  const RawTile tile =
      load_tile(input, layout, range, input.load(range.first));  // A test sees real elements only.
  RawTile summands = load_tile(values, layout, range, values.empty() ? Pack{} : op.identity);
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
  if (values.empty()) {
    Pack summary{cast(marks.count(), plan.counter)};
    if (!totals.empty()) {
      const Any starts = warp_reduce(summary[0], plus);
      summary = detail::convert_like({last_run_length(marks, present)}, op.identity);
      summary.push_back(starts);
      summary = detail::choose(lane_id() == 0, summary, across.identity);
    }
    summands = detail::single_item(summary);
  } else {
    for (unsigned i = 0; i < plan.items; ++i) summands.items[i].push_back(cast(marks[i], plan.counter));
  }
  if (plan.stage == Stage::summarise) {
    const Pack whole = detail::block_reduce(summands, across.combine);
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
  collectives::scan_tile(summands, {across.combine, across.identity, true, tiles_before});

  // The start of a run stores the total of the one before.
  for (unsigned i = 0; i < plan.items && !values.empty(); ++i) {
    const Any& rank = summands.items[i].back();
    when(marks[i], [&] { output.store(rank, tile.items[i]); });
    when(marks[i] && rank > 0, [&] { totals.store(rank - 1, without_count(summands.items[i])); });
  }
  if (!values.empty()) return;

  const Pack warps_before = detail::shuffle(summands.items[0], 0);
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
    const Pack length = detail::convert_like(
        {i * warp_size() + lane_id() - last_place(lanes_below(voters), i, run_start)}, op.identity);
    run_start = last_place(voters, i, run_start);
    const Pack ended =
        detail::choose(rank == warps_before.back(), op.combine(without_count(warps_before), length), length);
    when(marks[i] && rank > 0, [&] { totals.store(rank - 1, ended); });
  }
}

}  // namespace anywarp::ops
