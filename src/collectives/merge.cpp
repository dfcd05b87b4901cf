#include "collectives/merge.hpp"

namespace anywarp::collectives {
namespace {

/// Odd-even transposition, which is stable. Where bit `i` of `walls` is set, nothing passes between places `i
/// - 1` and `i`.
std::vector<Pack> sorted_in_thread(std::vector<Pack> items, const Value<u32>& walls, const Less& less) {
  for (unsigned round = 0; round < items.size(); ++round) {
    for (unsigned i = 1 + round % 2; i < items.size(); i += 2) {
      const Value<bool> swap = less(items[i], items[i - 1]) && (walls & (1U << i)) == 0;
      const Pack lower = detail::choose(swap, items[i], items[i - 1]);
      items[i] = detail::choose(swap, items[i - 1], items[i]);
      items[i - 1] = lower;
    }
  }
  return items;
}

/// Shrinks a range that holds a partition point, by testing rising indices within it.
void narrow(Var<Dynamic>& from, Var<Dynamic>& to, const Pack& probes, const IndexTest& is_before) {
  std::vector<Value<bool>> before;
  for (const Any& index : probes) before.push_back(is_before(index));
  for (std::size_t rising = 0, falling = probes.size() - 1; rising < probes.size(); ++rising, --falling) {
    from = select(before[rising], probes[rising] + 1, from);
    to = select(before[falling], to, probes[falling]);
  }
}

}  // namespace

Any partition_point(const Any& low, const Any& high, const IndexTest& is_before, unsigned ways) {
  Var<Dynamic> from = cast(low, (low + high).dtype());
  Var<Dynamic> to = cast(high, from.dtype());
  const auto cut = [&] {
    Pack probes;
    for (unsigned way = 1; way < ways; ++way) probes.push_back(from + (to - from) * way / ways);
    narrow(from, to, probes, is_before);
  };
  while_loop([&] { return from < to; }, cut);
  return from;
}

Any merge_path(const Run& a, const Run& b, const Any& count, const Less& less, unsigned ways) {
  const Any last_of_b = b.begin + count - 1;
  const auto goes_first = [&](const Any& i) {
    const Pack from_a = a.load(a.begin + i);
    return !less(b.load(last_of_b - i), from_a);
  };
  const Any low = count - min(count, b.end - b.begin);
  const Any high = min(count, a.end - a.begin);
  if (ways == 2) return partition_point(low, high, goes_first);

  // Runs that are well mixed contribute in proportion, give or take a square root. Two probes tell.
  const Value<float> size = a.end - a.begin + b.end - b.begin;
  const Any guess = cast(cast<float>(count) * fast::divide(cast<float>(a.end - a.begin), size), low.dtype());
  const Any margin = cast(2.5F * sqrt(cast<float>(high - low)), low.dtype());
  Var<Dynamic> from = low;
  Var<Dynamic> to = high;
  when(low < high, [&] {
    narrow(from, to, {clamp(guess - min(guess, margin), low, high - 1), clamp(guess + margin, low, high - 1)},
           goes_first);
  });
  return partition_point(from, to, goes_first, ways);
}

std::vector<Pack> merge_items(const SharedPacks& staged, const Neighbours& runs, const Value<u32>& first,
                              unsigned items, const Less& less) {
  const auto load = [&](const Any& place) { return staged.load(place); };
  const Value<u32> begin = runs.in_segment ? max(first, runs.begin) : first;
  const Value<u32> from_a =
      merge_path({load, runs.begin, runs.middle}, {load, runs.middle, runs.end}, begin - runs.begin, less);
  Var<u32> a = first - begin + runs.begin + from_a;
  Var<u32> b = runs.middle + begin - runs.begin - from_a;
  PackVar next_a(load(a));
  PackVar next_b(load(b));
  std::vector<Pack> mine;
  for (unsigned i = 0; i < items; ++i) {
    const Value<bool> b_is_less = less(next_b.get(), next_a.get());
    const Value<bool> takes_b = runs.in_segment
                                    ? a >= runs.middle || (b < runs.end && a >= runs.begin && b_is_less)
                                    : b < runs.end && (a >= runs.middle || b_is_less);
    mine.push_back(detail::choose(takes_b, next_b.get(), next_a.get()));

    when(takes_b, [&] { next_b.set(load(++b)); }).otherwise([&] { next_a.set(load(++a)); });
  }
  return mine;
}

void block_merge_sort(const SharedPacks& staged, unsigned items, const Value<u32>& count, const Less& less,
                      const std::optional<TileSegments>& segments) {
  const Value<u32> thread = thread_rank();
  const Value<u32> first = thread * items;
  when(thread == 0, [&] { staged.store(items * block_threads(), staged.zeros()); });
  sync_block();
  PackVars mine(items, staged.zeros());
  mine.set(staged.load_run(first, items));
  const auto sort_mine = [&](const Value<u32>& walls) {
    mine.set(sorted_in_thread(mine.get(), walls, less));
  };
  const Value<u32> past_count = ~0U << min(max(count, first) - first, items);
  when(first < count, [&] {
    if (segments) return sort_mine(segments->heads | past_count);
    when(first + items <= count, [&] { sort_mine(0); }).otherwise([&] { sort_mine(past_count); });
  });

  Var<u32> run_threads = 1;
  loop([&] {
    staged.store_run(first, mine.get());
    sync_block();
    when(run_threads * items >= count, break_loop);
    const Value<u32> middle_thread = (thread & -run_threads) | run_threads;
    const Value<u32> middle = middle_thread * items;
    Neighbours runs{middle - run_threads * items, middle, min(middle + run_threads * items, count)};
    if (segments) {  // Only the segment that crosses the middle has anything to merge.
      const auto [begin, end] = segments->crossing(min(middle_thread, block_threads() - 1));
      runs = {max(runs.begin, begin), middle, min(runs.end, end), true};
    }
    when(middle < runs.end && first + items > runs.begin && first < runs.end,
         [&] { mine.set(merge_items(staged, runs, first, items, less)); });
    sync_block();
    run_threads *= 2;
  });
}

}  // namespace anywarp::collectives
