#include "anywarp/collectives.hpp"
#include "ops/sort/buckets.hpp"

namespace anywarp::ops {
namespace {

/// A bucket, with what its level knows of it.
struct Bucket : Element<StoredBucket> {
  template <class AnyLevel>
  Bucket(const AnyLevel& level, const Value<u32>& number)
      : Element<StoredBucket>(level.buckets.load(number)),
        counts(level.counts.from(number * radix)),
        extremes(level.extremes.from(2 * number)) {}

  Value<u32> digit(const Any& key) const { return (key - cast(low, key.dtype())) >> shift; }
  Value<u32> start_of(const Value<u32>& tile, const BucketPlan& plan) const {
    return first + (tile - first_tile) * plan.tile_size;
  }
  Any least() const { return extremes[0]; }
  Any most() const { return extremes[1]; }

  /// Whether each of its parts is one value.
  Value<bool> is_final() const { return shift == 0 || least() == most(); }

  Out<u32> counts;
  Out<Dynamic> extremes;
};

void add_bucket(const NewLevel& level, const Value<u32>& number, const Element<StoredBucket>& bucket) {
  level.buckets.store(number, bucket);
  level.extremes[2 * number] = -1;
  level.extremes[2 * number + 1] = 0;
}

/// Calls `body` with each of the keys that `load_striped` gave.
void for_each_key(const std::vector<Pack>& loaded, const Value<u32>& count, const Value<u64>& flip,
                  const std::function<void(const Any&)>& body) {
  for_each_striped(loaded.size(), count,
                   [&](unsigned i, const auto& /*place*/) { body(flipped(loaded[i][0], flip)); });
}

/// Joins neighbouring parts as long as they fit in a group. Gives the keys of the group or large part that
/// starts at this thread's digit, or zero.
Value<u32> join_parts(const Value<u32>& count, u32 capacity) {
  const Shared<u32> counts(radix);
  const Shared<u32> joined(radix);
  counts[thread_id()] = count;
  joined[thread_id()] = 0;
  sync_block();
  when(thread_id() == 0, [&] {
    Var<u32> head;
    Var<u32> size;
    for_range(0U, radix, 4, [&](auto first) {
      const auto four = counts.load_vector<4>(first);
      for (u32 i = 0; i < four.size(); ++i) {
        const Value<bool> starts_anew = size + four[i] > capacity;
        head = select(starts_anew, first + i, head);
        size = select(starts_anew, 0, size) + four[i];
        joined[head] = size;
      }
    });
  });
  sync_block();
  return joined[thread_id()];
}

/// Writes places `first` to `first + count` of a bucket whose digits are whole values, from its counts alone.
void write_values(const Bucket& bucket, const Value<u32>& first, const Value<u32>& count,
                  const Shared<u32>& starts, const Elements& output, const Value<u64>& flip) {
  // A plain load beside the atomics would make Vulkan fence every barrier.
  for_each_in_block(radix, [&](auto digit) { starts[digit] = atomic_load(bucket.counts[digit]); });
  when(thread_id() == 0, [&] { starts[radix] = bucket.end; });
  sync_block();
  const DType type = bucket.extremes.region().dtype();
  Var<u32> digit = collectives::partition_point(
                       1U, radix, [&](const Any& next) { return starts[next] <= first + thread_id(); }) -
                   1;
  for_range(first + thread_id(), first + count, block_threads(), [&](auto place) {
    while_loop([&] { return starts[digit + 1] <= place; }, [&] { ++digit; });
    output.store(place, {flipped(cast(bucket.low, type) + digit, flip)});
  });
}

/// Sorts a tile by digit in shared memory, so that it leaves in coalesced runs.
void scatter_tile(const BucketPlan& plan, const Bucket& bucket, const Value<u32>& first,
                  const Value<u32>& count, const Shared<u32>& counters, const Elements& from,
                  const Elements& to, const Value<u64>& flip) {
  const Shared<Dynamic> staged(bucket.extremes.region().dtype(), plan.tile_size);
  const Shared<u32> shifts(radix);  // From a place in the tile to one in the output.
  const Value<u32> digit = thread_id();
  const std::vector<Pack> keys = load_striped(from, first, plan.items, count, from.zeros());

  when(digit < radix, [&] { counters[digit] = 0; });
  sync_block();
  for_each_key(keys, count, flip, [&](const Any& key) { atomic_add(counters[bucket.digit(key)], 1); });
  sync_block();

  const Value<u32> with_digit = select(digit < radix, counters[digit % radix], 0);
  Var<u32> reserved;
  when(with_digit > 0, [&] { reserved = atomic_add(bucket.counts[digit], with_digit); });
  const Value<u32> start = block_exclusive_scan(with_digit, plus);
  when(digit < radix, [&] { counters[digit] = start; });
  sync_block();
  for_each_key(keys, count, flip, [&](const Any& key) {
    staged[atomic_add(counters[bucket.digit(key)], one_if_busy(count))] = key;
  });
  when(digit < radix, [&] { shifts[digit] = reserved - start; });  // Only now, which hides the wait for it.
  sync_block();

  for_each_striped(plan.items, count, [&](unsigned /*item*/, const Value<u32>& place) {
    const Any key = staged[place];
    to.store(shifts[bucket.digit(key)] + place, {flipped(key, flip)});
  });
}

}  // namespace

void first_bucket_kernel(const NewLevel& level, const Value<u32>& count, const Value<u32>& shift) {
  when(global_id() < level.owners.size(), [&] { level.owners[global_id()] = 0; });
  when(global_id() < radix, [&] { level.counts[global_id()] = 0; });
  // The sizes of the later levels follow.
  when(global_id() < level.sizes.size(), [&] {
    level.sizes[global_id()] =
        select(global_id() == +bucket_count, 1, select(global_id() == +tile_count, level.owners.size(), 0));
  });
  when(global_id() == 0, [&] { add_bucket(level, 0, {0, shift, 0, count, 0}); });
}

// Each block has consecutive tiles, so that it seldom changes bucket.
void count_buckets_kernel(BucketPlan plan, const Level& level, const Elements& keys, const Value<u64>& flip) {
  const Shared<u32> counters(radix);
  const unsigned items = size_of(level.extremes.region().dtype()) == 8 ? 8 : 16;
  const Value<u32> tiles = level.sizes[+tile_count];
  const Value<u32> share = (tiles + block_count() - 1) / block_count();
  const Value<u32> last_tile = min((block_id() + 1) * share, tiles);
  Var<u32> tile = block_id() * share;
  while_loop([&] { return tile < last_tile; },
             [&] {
               const Bucket bucket(level, level.owners[tile]);
               const Value<u32> end = min(bucket.start_of(last_tile, plan), bucket.end);
               const DType type = bucket.extremes.region().dtype();
               PackVar range({cast(-1, type), cast(0, type)});
               for_each_in_block(radix, [&](auto digit) { counters[digit] = 0; });
               sync_block();
               for_range(bucket.start_of(tile, plan), end, items * block_threads(), [&](auto first) {
                 const Value<u32> count = min(end - first, items * block_threads());
                 for_each_key(load_striped(keys, first, items, count, keys.zeros()), count, flip,
                              [&](const Any& key) {
                                atomic_add(counters[bucket.digit(key)], 1);
                                range.set(widest_range(range.get(), {key, key}));
                              });
               });
               tile = bucket.first_tile + (end - bucket.first + (plan.tile_size - 1)) / plan.tile_size;
               sync_block();
               for_each_in_block(radix, [&](auto digit) {
                 when(counters[digit] != 0, [&] { atomic_add(bucket.counts[digit], counters[digit]); });
               });
               const Pack found = detail::block_reduce(detail::single_item(range.get()), widest_range);
               when(thread_id() == 0, [&] {
                 atomic_min(bucket.extremes[0], found[0]);
                 atomic_max(bucket.extremes[1], found[1]);
               });
             });
}

void narrow_bucket_kernel(const NewLevel& level, const Out<u32>& recount) {
  Bucket bucket(level, 0);
  const Value<u32> shift = shift_to_fit(bucket.most() - bucket.least());
  const Value<bool> gains = !bucket.is_final() && shift < bucket.shift;
  bucket.low = bucket.least();
  bucket.shift = shift;
  sync_block();
  when(gains, [&] {
    bucket.counts[thread_id()] = 0;
    when(thread_id() == 0, [&] {
      level.buckets.store(0, bucket);
      recount[+tile_count] = level.sizes[+tile_count];
    });
  });
}

void plan_buckets_kernel(BucketPlan plan, const NewLevel& level, const NewLevel& next,
                         const Out<GroupOf<u32>>& groups, const Out<u32>& group_count,
                         const Value<u32>& in_spare) {
  enum Listed : u8 { buckets, tiles, small_groups };
  const Shared<u32> listed_before(3);
  const Shared<u32> first_tiles(radix + 1);
  const Shared<u32> new_buckets(1);
  for_range(block_id(), level.sizes[+bucket_count], block_count(), [&](auto number) {
    const Bucket bucket(level, number);
    const Value<u32> digit = thread_id();
    const Value<bool> one_value = bucket.least() == bucket.most();
    const Value<u32> count =
        select(one_value, select(digit == 0, bucket.end - bucket.first, 0), bucket.counts[digit]);
    const Value<u32> start = bucket.first + block_exclusive_scan(count, plus);
    bucket.counts[digit] = start;
    when(one_value && digit == 0, [&] {
      level.buckets.store(number, {bucket.least(), 0, bucket.first, bucket.end, bucket.first_tile});
    });

    const Value<u32> size = join_parts(select(bucket.is_final(), 0, count), plan.capacity);
    const Value<bool> large = size > plan.capacity;
    const std::array<Value<u32>, 3> mine{
        large, select(large, (size + (plan.tile_size - 1)) / plan.tile_size, 0), size > 0 && !large};
    const auto before = block_exclusive_scan(mine, plus);
    when(digit == radix - 1, [&] {
      new_buckets[0] = before[buckets] + mine[buckets];
      first_tiles[new_buckets[0]] = before[tiles] + mine[tiles];
      listed_before[+buckets] = atomic_add(next.sizes[+bucket_count], before[buckets] + mine[buckets]);
      listed_before[+tiles] = atomic_add(next.sizes[+tile_count], before[tiles] + mine[tiles]);
      listed_before[+small_groups] = atomic_add(group_count[0], before[small_groups] + mine[small_groups]);
    });
    when(large, [&] { first_tiles[before[buckets]] = before[tiles]; });
    sync_block();

    const auto slot = [&](Listed list) { return listed_before[+list] + before[list]; };
    when(mine[small_groups] != 0, [&] { groups.store(slot(small_groups), {start, size, in_spare}); });
    when(large, [&] {
      const Value<u64> above_low = cast<u64>(digit) << bucket.shift;
      const Value<u64> low = max(bucket.low + above_low, bucket.least());
      const Value<u64> high =
          bucket.low + min(above_low | ~(~u64{0} << bucket.shift), bucket.most() - bucket.low);
      add_bucket(next, slot(buckets), {low, shift_to_fit(high - low), start, start + size, slot(tiles)});
    });
    const Value<u32> first_bucket = listed_before[+buckets];
    const Value<u32> first_tile = listed_before[+tiles];
    for_range(0U, new_buckets[0], [&](auto i) { next.counts[(first_bucket + i) * radix + digit] = 0; });
    for_range(warp_id(), new_buckets[0], radix / warp_size(), [&](auto i) {
      for_range(first_tiles[i] + lane_id(), first_tiles[i + 1], warp_size(),
                [&](auto tile) { next.owners[first_tile + tile] = first_bucket + i; });
    });
  });
}

void scatter_buckets_kernel(BucketPlan plan, const Level& level, const Elements& from, const Elements& to,
                            const Elements& output, const Value<u64>& flip) {
  const Shared<u32> counters(radix + 1);
  for_range(block_id(), level.sizes[+tile_count], block_count(), [&](auto tile) {
    const Bucket bucket(level, level.owners[tile]);
    const Value<u32> first = bucket.start_of(tile, plan);
    const Value<u32> count = min(bucket.end - first, plan.tile_size);
    when(bucket.shift == 0, [&] {
      write_values(bucket, first, count, counters, output, flip);
    }).otherwise([&] { scatter_tile(plan, bucket, first, count, counters, from, to, flip); });
    sync_block();
  });
}

}  // namespace anywarp::ops
