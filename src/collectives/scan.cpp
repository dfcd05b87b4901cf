#include "collectives/tile.hpp"

namespace anywarp {
namespace collectives {
namespace {

/// The total of what comes before some item. Before the very first item there is none.
class Prefix {
 public:
  Prefix(const TileScan& scan, const Value<bool>& exists, const Pack& total)
      : combine_(scan.combine),
        exists_(scan.identity ? true : exists),
        total_(scan.identity ? detail::choose(exists, total, *scan.identity) : total) {}

  const Pack& total() const { return total_; }
  Pack then(const Pack& item) const { return detail::choose(exists_, combine_(total_, item), item); }

 private:
  const Combine& combine_;
  Value<bool> exists_;
  Pack total_;
};

/// Scans each warp's part of the tile by itself, and gives that part's total.
Pack scan_within_warps(RawTile& tile, const TileScan& scan) {
  const unsigned run = tile.layout.run;
  const Value<u32> lane = lane_id();
  Pack rows_total;
  for (unsigned row = 0; row < tile.layout.items; row += run) {
    const std::span<Pack> items = std::span(tile.items).subspan(row, run);
    for (unsigned i = 1; i < run; ++i) items[i] = scan.combine(items[i - 1], items[i]);
    Pack through_lane = detail::warp_inclusive_scan(items.back(), scan.combine);
    if (row > 0) through_lane = scan.combine(rows_total, through_lane);

    // Rotating by one gives each lane its prefix, and lane 0 the total through this row.
    const Pack rotated = detail::shuffle(through_lane, lane - 1);
    const Prefix prefix = row == 0 ? Prefix(scan, lane > 0, rotated)
                                   : Prefix(scan, true, detail::choose(lane > 0, rotated, rows_total));
    rows_total = detail::shuffle(through_lane, warp_size() - 1);

    for (unsigned i = 0; i + 1 < run; ++i) items[i] = prefix.then(items[i]);
    items.back() = through_lane;
    if (scan.exclusive) {
      std::shift_right(items.begin(), items.end(), 1);
      items.front() = prefix.total();
    }
  }
  return rows_total;
}

/// Run by the first warp: turns the warps' totals into running totals, and gives the last.
Pack scan_warp_totals(const SharedPacks& totals, unsigned warps, const Combine& combine) {
  const Value<u32> lane = lane_id();
  const auto scan_from = [&](const Value<u32>& first, const Pack* carry) {
    Pack running = detail::warp_inclusive_scan(totals.load(min(first + lane, warps - 1)), combine);
    if (carry != nullptr) running = combine(*carry, running);
    sync_warp();  // Lanes past the end have read the last total.
    when(first + lane < warps, [&] { totals.store(first + lane, running); });
    return detail::shuffle(running, min(warps - 1 - first, warp_size() - 1));
  };
  PackVar total(scan_from(0, nullptr));
  if (warps > warp_size()) {
    for_range(warp_size(), warps, warp_size(), [&](auto first) {
      const Pack carry = total.get();
      total.set(scan_from(first, &carry));
    });
  }
  return total.get();
}

}  // namespace

void scan_tile(RawTile& tile, const TileScan& scan) {
  const unsigned warps = block_threads() / warp_size();
  const Value<u32> warp = warp_id();
  const Pack warp_total = scan_within_warps(tile, scan);

  const SharedPacks totals(warp_total, warps);
  const SharedPacks carry(warp_total, 1);
  guard_shared_reuse();
  when(lane_id() == 0, [&] { totals.store(warp, warp_total); });
  sync_block();
  when(warp == 0, [&] {
    const Pack tile_total = scan_warp_totals(totals, warps, scan.combine);
    if (!scan.carry_in) return;
    const Pack before_tile = scan.carry_in(tile_total);
    when(lane_id() == 0, [&] { carry.store(0, before_tile); });
  });
  sync_block();

  const Prefix in_tile(scan, warp > 0, totals.load(max(warp, 1U) - 1));
  const Prefix prefix =
      scan.carry_in ? Prefix(scan, true, scan.combine(carry.load(0), in_tile.total())) : in_tile;
  for (Pack& item : tile.items) item = prefix.then(item);
}

}  // namespace collectives

namespace detail {

Pack warp_inclusive_scan(const Pack& item, const Combine& combine) {
  lang::require_whole_blocks();
  const Value<u32> lane = lane_id();
  Pack total = item;
  for (unsigned distance = 1; distance < warp_size(); distance *= 2) {
    total = choose(lane >= distance, combine(shuffle(total, lane - distance), total), total);
  }
  return total;
}

Pack warp_exclusive_scan(const Pack& item, const Combine& combine, const Pack& identity) {
  return choose(lane_id() > 0, shuffle(warp_inclusive_scan(item, combine), lane_id() - 1), identity);
}

RawTile block_scan(RawTile tile, const Combine& combine, const std::optional<Pack>& identity) {
  collectives::TileScan scan{.combine = combine, .exclusive = identity.has_value()};
  if (identity) scan.identity = convert_like(*identity, tile.items.front());
  collectives::scan_tile(tile, scan);
  return tile;
}

}  // namespace detail
}  // namespace anywarp
