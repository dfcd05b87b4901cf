#pragma once

#include <functional>

#include "anywarp/detail/tile.hpp"
#include "lang/trace.hpp"

// The collectives with their types erased, and with the hooks that the built-in ops need.

namespace anywarp::collectives {

using detail::Combine;
using detail::Pack;
using detail::RawTile;
using detail::TileLayout;
using lang::Any;

/// A `Var` for each scalar of an element.
class PackVar {
 public:
  explicit PackVar(const Pack& initial) : scalars_(initial.begin(), initial.end()) {}

  Pack get() const { return {scalars_.begin(), scalars_.end()}; }
  void set(const Pack& element) {
    for (std::size_t i = 0; i < scalars_.size(); ++i) scalars_[i] = element[i];
  }

 private:
  std::vector<Var<Dynamic>> scalars_;
};

/// A `PackVar` for each of a thread's items.
class PackVars {
 public:
  PackVars(std::size_t count, const Pack& initial);

  PackVar& operator[](std::size_t item) { return items_[item]; }
  std::vector<Pack> get() const;
  void set(std::span<const Pack> items);

 private:
  std::vector<PackVar> items_;
};

/// A shared array of elements like `model`.
class SharedPacks {
 public:
  SharedPacks(const Pack& model, std::size_t count);

  Pack load(const detail::Subscript& at) const { return detail::convert_like(region_.load(at), model_); }
  void store(const detail::Subscript& at, const Pack& element) const { region_.store(at, element); }
  std::vector<Pack> load_run(const Value<u32>& first, unsigned count) const;
  void store_run(const Value<u32>& first, std::span<const Pack> elements) const;
  Pack zeros() const;

 private:
  Pack model_;
  detail::Region region_;
};

/// A collective's shared arrays are its own. Only in a loop can an earlier round still be reading them.
void guard_shared_reuse();

/// Calls `body(index)` with each index below `count`, spread over the block.
template <Operand Count, class Body>
void for_each_in_block(const Count& count, Body body) {
  for_range(thread_rank(), count, block_threads(), body);
}

/// Whether this thread's item lies among the first `count` places of a tile. Threads take places in turn, so
/// accesses coalesce.
Value<bool> has_striped(unsigned item, const Value<u32>& count);
/// Calls `body(item, place)` for each of those among `items`. A whole tile takes a path with no tests.
void for_each_striped(unsigned items, const Value<u32>& count,
                      const std::function<void(unsigned, const Value<u32>&)>& body);

/// Elements in memory, however they are laid out.
class Sequence {
 public:
  virtual ~Sequence() = default;

  virtual Pack load(const Value<u64>& index) const = 0;
  virtual void store(const Value<u64>& index, const Pack& element) const = 0;
  /// Consecutive elements, from an index that is a multiple of their count, which is a power of two.
  virtual std::vector<Pack> load_run(const Value<u64>& index, unsigned count) const = 0;
  virtual void store_run(const Value<u64>& index, std::span<const Pack> elements) const = 0;
};

/// Where a tile lies in a sequence of `end` elements. It starts before the end.
struct TileRange {
  Value<u64> first;
  Value<u64> end;
  /// Whether runs may be used, if the tile is whole.
  Value<bool> aligned = true;

  /// The tile's elements that exist.
  Value<u32> count(const TileLayout& layout) const { return min(end - first, layout.size()); }
};

/// Items past the end are `fill`, to whose types the others are converted.
RawTile load_tile(const Sequence& source, const TileLayout& layout, const TileRange& range, const Pack& fill);
void store_tile(const Sequence& destination, const RawTile& tile, const TileRange& range);

/// The `count` elements from `first`, in the order of `for_each_striped`. Items past them are `fill`.
std::vector<Pack> load_striped(const Sequence& source, const Value<u64>& first, unsigned items,
                               const Value<u32>& count, const Pack& fill);
/// Fills the places of a tile with items that are in that order.
void stage_striped(const SharedPacks& staged, std::span<const Pack> items);
/// Copies the first `count` places of a tile to the elements from `first`.
void store_staged(const Sequence& destination, const Value<u64>& first, const SharedPacks& staged,
                  unsigned items, const Value<u32>& count);

/// The same elements, held in another layout of the same size.
RawTile rearrange(const RawTile& tile, const TileLayout& layout);

/// The items combined in order, as a balanced tree.
Pack fold(std::span<const Pack> items, const Combine& combine);

struct TileScan {
  Combine combine;
  /// Needed for an exclusive scan and for `carry_in`, and saves instructions otherwise.
  std::optional<Pack> identity{};
  bool exclusive = false;
  /// The block's first warp calls this with the tile's total. It gives the total of all before the tile.
  std::function<Pack(const Pack&)> carry_in{};
};

/// Scans the tile in place.
void scan_tile(RawTile& tile, const TileScan& scan);

}  // namespace anywarp::collectives
