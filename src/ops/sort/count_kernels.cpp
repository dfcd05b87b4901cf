// Digits, and the kernels that count them.

#include "anywarp/collectives.hpp"
#include "ops/common/tiling.hpp"
#include "ops/sort/kernels.hpp"

namespace anywarp::ops {

Value<u32> Digits::of(const Any& key) const {
  return (cast<u32>(ordered_bits(key, infinity) >> shift) ^ flip) % radix;
}

Digits Pass::declare() const {
  return {order.infinity, Passed<u32>{}.declare(), Passed<u32>{}.declare(), Passed<u64>{}.declare()};
}

void Pass::bind(Bindings& bindings) const {
  const unsigned shift = index * radix_bits;
  bindings.insert(bindings.end(),
                  {{.value = shift}, {.value = (order.flip >> shift) % radix}, {.value = order.last_key}});
}

void histogram_kernel(SortPlan plan, const Elements& keys, const Out<Dynamic>& counts, const Value<u64>& flip,
                      const Value<u64>& first, const Value<u64>& end) {
  const DType type = keys.zeros().front().dtype();
  const auto passes = static_cast<unsigned>(size_of(type));
  const unsigned copies = plan.histogram_copies;
  const Shared<u32> bins(std::size_t{passes} * radix * copies);
  for_each_in_block(passes * radix * copies, [&](auto i) { bins[i] = 0; });
  sync_block();

  // The flip only renames bins, so it waits until they are summed.
  const Span<u32> my_bins = bins.from(thread_id() % copies);
  const auto count = [&](const Pack& key) {
    const Any ordered = ordered_bits(key.front(), infinity_bits(static_cast<DType>(plan.key_type)));
    for (unsigned pass = 0; pass < passes; ++pass) {
      atomic_add(my_bins[(cast<u32>(ordered >> (pass * radix_bits)) % radix + pass * radix) * copies], 1);
    }
  };
  for_each_in_grid(keys, first, end, std::min(16 / passes, 4U), 4, count);
  sync_block();

  for_each_in_block(passes * radix, [&](auto bin) {
    Value<u32> sum = 0;
    for (unsigned copy = 0; copy < copies; ++copy) sum += bins[bin * copies + (bin + copy) % copies];
    const Value<u32> flipped = bin ^ cast<u32>(flip >> (bin / radix * radix_bits)) % radix;
    when(sum != 0, [&] { atomic_add(counts[flipped], sum); });
  });
}

void digit_starts_kernel(const In<Dynamic>& counts, const Out<Dynamic>& starts, const Value<u32>& portions) {
  const unsigned per_thread = radix / block_size();
  const Value<u32> mine = block_id() * radix + thread_id() * per_thread;
  RawTile totals{{per_thread, per_thread, warp_size()}, {}};
  for (unsigned i = 0; i < per_thread; ++i) {
    Var<Dynamic> total = cast(0, starts.region().dtype());
    for_range(0U, portions,
              [&](auto portion) { total += counts[portion * block_count() * radix + mine + i]; });
    totals.items.push_back({total});
  }
  const Tile<Dynamic> scanned = block_exclusive_scan(Tile<Dynamic>(totals), plus);
  for (unsigned i = 0; i < per_thread; ++i) starts[mine + i] = scanned[i];
}

void count_runs_kernel(const Digits& digits, const In<Dynamic>& keys, const Out<Dynamic>& counts,
                       const Value<u64>& run_length) {
  const Shared<u32> bins(radix);
  for_each_in_block(radix, [&](auto digit) { bins[digit] = 0; });
  sync_block();
  const Value<u64> begin = block_id() * run_length;
  for_range(begin + thread_id(), min(begin + run_length, keys.size()), block_size(),
            [&](auto i) { atomic_add(bins[digits.of(keys[i])], 1); });
  sync_block();
  for_each_in_block(radix,
                    [&](auto digit) { counts[cast<u64>(digit) * block_count() + block_id()] = bins[digit]; });
}

}  // namespace anywarp::ops
