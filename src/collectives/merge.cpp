#include "collectives/merge.hpp"

namespace anywarp::collectives {
namespace {

/// Odd-even transposition, which is stable. Where bit `i` of `walls` is set, nothing passes between places `i
/// - 1` and `i`.
void sort_in_thread(const SharedPacks& staged, const Value<u32>& first, unsigned items,
                    const Value<u32>& walls, const Less& less) {
  std::vector<Pack> mine = staged.load_run(first, items);
  for (unsigned round = 0; round < items; ++round) {
    for (unsigned i = 1 + round % 2; i < items; i += 2) {
      swap_if(less(mine[i], mine[i - 1]) && (walls & (1U << i)) == 0, mine[i - 1], mine[i]);
    }
  }
  staged.store_run(first, mine);
}

}  // namespace

void swap_if(const Value<bool>& swap, Pack& first, Pack& second) {
  const Pack lower = detail::choose(swap, second, first);
  second = detail::choose(swap, first, second);
  first = lower;
}

Any partition_point(const Any& low, const Any& high, const std::function<Value<bool>(const Any&)>& is_before,
                    unsigned ways) {
  Var<Dynamic> from = cast(low, (low + high).dtype());
  Var<Dynamic> to = cast(high, from.dtype());
  while_loop([&] { return from < to; },
             [&] {
               const Any start = from;
               const Any length = to - from;
               std::vector<std::pair<Any, Value<bool>>> probes;
               for (unsigned way = 1; way < ways; ++way) {
                 const Any index = start + length * way / ways;
                 probes.emplace_back(index, is_before(index));
               }
               for (std::size_t i = 0; i < probes.size(); ++i) {
                 const auto& rising = probes[i];
                 const auto& falling = probes[probes.size() - 1 - i];
                 from = select(rising.second, rising.first + 1, from);
                 to = select(falling.second, to, falling.first);
               }
             });
  return from;
}

Any merge_path(const Run& a, const Run& b, const Any& count, const Less& less, unsigned ways) {
  const Any last_of_b = b.begin + count - 1;
  const auto goes_first = [&](const Any& i) {
    const Pack from_a = a.load(a.begin + i);
    return !less(b.load(last_of_b - i), from_a);
  };
  return partition_point(count - min(count, b.end - b.begin), min(count, a.end - a.begin), goes_first, ways);
}

std::vector<Pack> merge_items(const SharedPacks& staged, const Neighbours& runs, const Value<u32>& first,
                              unsigned items, const Less& less) {
  const auto load = [&](const Any& place) { return staged.load(place); };
  const Value<u32> merged = max(first, runs.begin) - runs.begin;
  const Value<u32> from_a =
      merge_path({load, runs.begin, runs.middle}, {load, runs.middle, runs.end}, merged, less);
  Value<u32> a = min(first, runs.begin) + from_a;
  Value<u32> b = runs.middle + merged - from_a;
  Pack next_a = load(a);
  Pack next_b = load(b);
  std::vector<Pack> mine;
  for (unsigned i = 0; i < items; ++i) {
    const Value<bool> takes_b = a >= runs.middle || (b < runs.end && a >= runs.begin && less(next_b, next_a));
    mine.push_back(detail::choose(takes_b, next_b, next_a));
    const Value<u32> place = select(takes_b, b, a) + 1;
    const Pack next = load(place);
    a = select(takes_b, a, place);
    b = select(takes_b, place, b);
    next_a = detail::choose(takes_b, next_a, next);
    next_b = detail::choose(takes_b, next, next_b);
  }
  return mine;
}

void block_merge_sort(const SharedPacks& staged, unsigned items, const Value<u32>& count, const Less& less,
                      const std::optional<TileSegments>& segments) {
  const Value<u32> thread = thread_rank();
  const Value<u32> first = thread * items;
  when(thread == 0, [&] { staged.store(items * block_threads(), staged.zeros()); });
  const Value<u32> past_count = ~0U << min(max(count, first) - first, items);
  sync_block();
  if (segments) {
    when(first < count, [&] { sort_in_thread(staged, first, items, segments->heads | past_count, less); });
  } else {
    when(first + items <= count, [&] { sort_in_thread(staged, first, items, 0, less); });
    when(first < count && first + items > count,
         [&] { sort_in_thread(staged, first, items, past_count, less); });
  }
  sync_block();

  Var<u32> run_threads = 1;
  while_loop([&] { return run_threads * items < count; },
             [&] {
               const Value<u32> middle_thread = (thread & -run_threads) | run_threads;
               const Value<u32> middle = middle_thread * items;
               Neighbours runs{middle - run_threads * items, middle,
                               min(middle + run_threads * items, count)};
               if (segments) {  // Only the segment that crosses the middle has anything to merge.
                 const auto [begin, end] = segments->crossing(min(middle_thread, block_threads() - 1));
                 runs = {max(runs.begin, begin), middle, min(runs.end, end)};
               }
               const Value<bool> moves = middle < runs.end && first + items > runs.begin && first < runs.end;
               PackVars merged(items, staged.zeros());
               when(moves, [&] { merged.set(merge_items(staged, runs, first, items, less)); });
               sync_block();
               when(moves, [&] { staged.store_run(first, merged.get()); });
               sync_block();
               run_threads *= 2;
             });
}

}  // namespace anywarp::collectives
