#pragma once

#include <optional>
#include <vector>

#include "anywarp/detail/region.hpp"
#include "anywarp/operators.hpp"

namespace anywarp::detail {

/// How a block's threads hold a tile. Each team of consecutive threads has a consecutive part of it, in
/// rows that give every thread a run of consecutive items. So a row is one coalesced vector access.
struct TileLayout {
  unsigned items = 1;
  unsigned run = 1;
  unsigned team = 1;

  unsigned size() const;
  /// The position in the tile of this thread's first item, and of the others relative to that.
  Value<std::uint32_t> first() const;
  unsigned offset(unsigned item) const { return item / run * team * run + item % run; }

  friend bool operator==(const TileLayout&, const TileLayout&) = default;
};

struct RawTile {
  TileLayout layout;
  std::vector<Pack> items;
};

/// A tile of one item for each thread.
RawTile single_item(Pack item);

Pack warp_reduce(const Pack& item, const Combine& combine);
Pack warp_inclusive_scan(const Pack& item, const Combine& combine);
Pack warp_exclusive_scan(const Pack& item, const Combine& combine, const Pack& identity);
Pack block_reduce(const RawTile& tile, const Combine& combine);
/// Exclusive if there is an identity.
RawTile block_scan(RawTile tile, const Combine& combine, const std::optional<Pack>& identity);
RawTile block_load(const Region& source, const Subscript& first, unsigned items, const Pack& fill);
void block_store(const Region& destination, const Subscript& first, const RawTile& tile);
RawTile block_rank(const RawTile& digits, unsigned bits);

Pack builtin_identity(Builtin builtin, const Pack& model);

}  // namespace anywarp::detail
