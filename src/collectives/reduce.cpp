#include "collectives/tile.hpp"

namespace anywarp {

detail::Pack collectives::fold(std::span<const Pack> items, const Combine& combine) {
  if (items.size() == 1) return items.front();
  const Pack left = fold(items.first(items.size() / 2), combine);
  return combine(left, fold(items.subspan(items.size() / 2), combine));
}

namespace detail {

// Lane 0 gathers neighbours first and farther lanes later, which keeps the operands in order.
Pack warp_reduce(const Pack& item, const Combine& combine) {
  Pack total = item;
  for (unsigned distance = 1; distance < warp_size(); distance *= 2) {
    total = combine(total, shuffle(total, lane_id() + distance));
  }
  return shuffle(total, 0);
}

Pack block_reduce(const RawTile& tile, const Combine& combine) {
  std::vector<Pack> rows;
  for (unsigned row = 0; row < tile.layout.items; row += tile.layout.run) {
    rows.push_back(warp_reduce(
        collectives::fold(std::span(tile.items).subspan(row, tile.layout.run), combine), combine));
  }
  Pack warp_total = collectives::fold(rows, combine);
  const unsigned warps = block_threads() / warp_size();
  if (warps == 1) return warp_total;

  const collectives::SharedPacks totals(warp_total, warps);
  collectives::guard_shared_reuse();
  when(lane_id() == 0, [&] { totals.store(warp_id(), warp_total); });
  sync_block();
  // Each round folds groups of eight, until every thread can fold what is left by itself.
  constexpr unsigned group = 8;
  const auto fold_group = [&](const Value<u32>& first, unsigned stride) {
    Pack total = totals.load(first);
    for (unsigned offset = stride; offset < std::min(group * stride, warps); offset += stride) {
      const Value<u32> next = first + offset;
      total = choose(next < warps, combine(total, totals.load(min(next, warps - 1))), total);
    }
    return total;
  };
  unsigned stride = 1;
  for (; stride * group < warps; stride *= group) {
    const Value<u32> first = thread_rank() * (stride * group);
    when(first < warps, [&] { totals.store(first, fold_group(first, stride)); });
    sync_block();
  }
  return fold_group(0, stride);
}

}  // namespace detail
}  // namespace anywarp
