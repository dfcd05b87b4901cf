// Sorts a group in shared memory. A counting sort into about as many bins as keys leaves only a few keys to
// each bin, and a few sweeps of neighbour exchanges in registers then order those. Crowded bins call for a
// merge sort instead.

#include "anywarp/collectives.hpp"
#include "ops/sort/buckets.hpp"

namespace anywarp::ops {
namespace {

/// Past this many keys in a bin, the sweeps would cost more than the merge sort.
constexpr u32 most_swept = 96;

/// Spreads a range of keys evenly over the bins, in order.
class Binning {
 public:
  Binning(const Pack& range, u32 bins)
      : least_(range[0]),
        zeros_(countl_zero((range[1] - range[0]) | 1)),
        scale_((bins << 15) / ((fraction(range[1]) >> 17) + 1)) {}

  Value<u32> operator()(const Any& key) const { return mul_high(fraction(key), scale_); }
  /// Whether each bin holds one value.
  Value<bool> is_exact() const { return mul_high(fraction(least_ + 1), scale_) > 0; }

 private:
  /// The highest 32 bits in which keys may differ.
  Value<u32> fraction(const Any& key) const {
    return (key - least_) << zeros_ >> (8 * size_of(key.dtype()) - 32);
  }

  Any least_;
  Value<u32> zeros_;
  Value<u32> scale_;
};

/// Turns the bins' counts into their starts, and gives the largest count.
Value<u32> scan_bins(const Shared<u32>& counters, u32 per_thread) {
  const Value<u32> first = thread_id() * per_thread;
  Pack counts = counters.region().load_vector(first, per_thread);
  Value<u32> sum = 0;
  Value<u32> largest = 0;
  for (Any& count : counts) {
    largest = max(largest, count);
    sum += std::exchange(count, sum);
  }
  const Shared<u32> overall(1);
  const Combine both = [](const Pack& a, const Pack& b) { return Pack{a[0] + b[0], max(a[1], b[1])}; };
  const Pack zeros{0U, 0U};
  RawTile threads = detail::single_item({sum, largest});
  collectives::scan_tile(threads, {both, zeros, true, [&](const Pack& total) {
                                     when(lane_id() == 0, [&] { overall[0] = total[1]; });
                                     return Pack(zeros);
                                   }});
  for (Any& start : counts) start += threads.items[0][0];
  counters.region().store_vector(first, counts);
  return overall[0];
}

/// Odd-even transposition, which sorts any `longest` neighbours in as many rounds. A sweep is two rounds.
/// With an odd number of items each thread lags half a sweep behind the last, which costs a round for each
/// that a bin reaches into.
void sweep(const SharedPacks& staged, u32 items, const Value<u32>& count, const Value<u32>& longest) {
  const Value<u32> first = thread_id() * items;
  const Value<u32> last = first + (items - 1);
  const Value<bool> active = first < count;
  PackVars mine(items, staged.zeros());
  mine.set(staged.load_run(first, items));
  for_range(0U, longest + (longest + (items - 2)) / items, 2, [&](const auto& /*round*/) {
    when(active, [&] {
      std::vector<Pack> keys = mine.get();
      for (const u32 parity : {0, 1}) {
        for (u32 i = parity; i + 1 < items; i += 2) {
          const Pack ordered = widest_range({keys[i][0], keys[i][0]}, {keys[i + 1][0], keys[i + 1][0]});
          keys[i] = {ordered[0]};
          keys[i + 1] = {ordered[1]};
        }
      }
      mine.set(keys);
      staged.store(first, keys.front());
      staged.store(last, keys.back());
    });
    sync_block();
    when(active, [&] {
      mine[0].set({max(mine[0].get()[0], staged.load(max(first, 1U) - 1)[0])});
      mine[items - 1].set({min(mine[items - 1].get()[0], staged.load(last + 1)[0])});
    });
    sync_block();
  });
  when(active, [&] { staged.store_run(first, mine.get()); });
  sync_block();
}

}  // namespace

void sort_groups_kernel(GroupPlan plan, const In<GroupOf<u32>>& groups, const In<u32>& group_count,
                        const Elements& spare, const Elements& in_place, const Elements& output,
                        const Value<u64>& flip) {
  const u32 capacity = plan.items * block_threads();
  const Pack last_key{cast(-1, flipped(output.zeros()[0], flip).dtype())};
  const SharedPacks staged(last_key, capacity + 1);
  const u32 bins = plan.bins * block_threads();
  const Shared<u32> counters(
      bins + warp_size());  // Places past the end count on the last few, which spares a branch.
  when(thread_id() < warp_size(), [&] { counters[bins + thread_id()] = 0; });
  const auto place = [](u32 item) { return thread_id() + item * block_threads(); };

  for_range(block_id(), group_count[0], block_count(), [&](auto number) {
    const GroupOf<Value<u32>> group = groups[number];
    const auto has = [&](u32 item) { return collectives::has_striped(item, group.count); };
    const Value<i32> to_last = group.count - 1 - thread_id();
    PackVars loaded(plan.items, last_key);
    const auto load =
        [&](const Elements& from) {  // The last key repeats past the end, which changes no extreme.
          for (u32 i = 0; i < plan.items; ++i)
            loaded[i].set({flipped(
                from.load(group.first + thread_id() + min(to_last, static_cast<i32>(i * block_threads())))[0],
                flip)});
        };
    when(group.in_spare != 0, [&] { load(spare); }).otherwise([&] { load(in_place); });
    const std::vector<Pack> keys = loaded.get();
    counters.region().store_vector(thread_id() * plan.bins, Pack(plan.bins, 0U));
    Pack range{keys[0][0], keys[0][0]};
    for (const Pack& key : keys) range = widest_range(range, {key[0], key[0]});
    const Binning bin(detail::block_reduce(detail::single_item(range), widest_range), bins);
    const auto counter_of = [&](u32 i) {
      return counters[select(has(i), bin(keys[i][0]), bins + lane_id())];
    };

    for (u32 i = 0; i < plan.items; ++i) atomic_add(counter_of(i), 1);
    sync_block();
    const Value<u32> longest = select(bin.is_exact(), 1, scan_bins(counters, plan.bins));
    when(thread_id() == 0, [&] { staged.store(capacity, last_key); });
    sync_block();
    for (u32 i = 0; i < plan.items; ++i) {
      staged.store(select(has(i), atomic_add(counter_of(i), one_if_busy(group.count)), place(i)),
                   detail::choose(has(i), keys[i], last_key));
    }
    sync_block();

    when(longest > most_swept, [&] {
      block_merge_sort(staged, plan.items, group.count,
                       [](const Pack& a, const Pack& b) { return a[0] < b[0]; });
    }).otherwise([&] { when(longest > 1, [&] { sweep(staged, plan.items, group.count, longest); }); });
    const Value<u64> mine = cast<u64>(group.first) + thread_id();
    for (u32 i = 0; i < plan.items; ++i) {
      const Any key = flipped(staged.load(place(i))[0], flip);
      when(has(i), [&] { output.store(mine + i * block_threads(), {key}); });
    }
  });
}

}  // namespace anywarp::ops
