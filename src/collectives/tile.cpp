// Loading, storing and rearranging tiles.

#include "collectives/tile.hpp"

#include <numeric>

#include "base/fail.hpp"

namespace anywarp {
namespace collectives {
namespace {

std::vector<detail::Field> fields_like(const Pack& model) {
  std::vector<detail::Field> fields;
  for (const Any& scalar : model)
    fields.push_back({scalar.dtype() == DType::boolean ? DType::u32 : scalar.dtype(), 0});
  return fields;
}

/// A span in a user's kernel, whose accesses count as the line of the collective's call. A tile stops at
/// the span's end, so they need no bounds checks.
class RegionSequence : public Sequence {
 public:
  RegionSequence(const detail::Region& region, detail::Origin where)
      : region_(region.trusted()), where_(where) {}

  Pack load(const Value<u64>& index) const override { return region_.load({index, where_}); }
  void store(const Value<u64>& index, const Pack& element) const override {
    region_.store({index, where_}, element);
  }

  std::vector<Pack> load_run(const Value<u64>& index, unsigned count) const override {
    std::vector<Pack> elements;
    if (region_.is_dense()) {
      for (const Any& scalar : region_.load_vector({index, where_}, count)) elements.push_back({scalar});
    } else {
      for (unsigned i = 0; i < count; ++i) elements.push_back(load(index + i));
    }
    return elements;
  }

  void store_run(const Value<u64>& index, std::span<const Pack> elements) const override {
    Pack scalars;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      region_.is_dense() ? scalars.push_back(elements[i].front()) : store(index + i, elements[i]);
    }
    if (region_.is_dense()) region_.store_vector({index, where_}, scalars);
  }

  TileRange range(const detail::Subscript& first, const TileLayout& layout) const {
    const std::size_t bytes = std::min<std::size_t>(16, layout.run * size_of(region_.dtype()));
    const Value<u64> begin = Any(first.index);
    return {begin, max(Value<u64>(region_.size()), begin),
            region_.is_dense() ? Value<bool>(region_.is_aligned(first, bytes)) : true};
  }

 private:
  detail::Region region_;
  detail::Origin where_;
};

}  // namespace

SharedPacks::SharedPacks(const Pack& model, std::size_t count)
    : model_(model),
      region_(detail::Region::array(detail::Space::shared, fields_like(model), count).trusted()) {}

std::vector<Pack> SharedPacks::load_run(const Value<u32>& first, unsigned count) const {
  std::vector<Pack> elements(count);
  for (unsigned i = 0; i < count; ++i) elements[i] = load(first + i);
  return elements;
}

void SharedPacks::store_run(const Value<u32>& first, std::span<const Pack> elements) const {
  for (unsigned i = 0; i < elements.size(); ++i) store(first + i, elements[i]);
}

Pack SharedPacks::zeros() const {
  Pack scalars;
  for (const Any& scalar : model_) scalars.push_back(cast(0, scalar.dtype()));
  return scalars;
}

PackVars::PackVars(std::size_t count, const Pack& initial) {
  while (items_.size() < count) items_.emplace_back(initial);
}

std::vector<Pack> PackVars::get() const {
  std::vector<Pack> items;
  for (const PackVar& item : items_) items.push_back(item.get());
  return items;
}

void PackVars::set(std::span<const Pack> items) {
  for (std::size_t i = 0; i < items.size(); ++i) items_[i].set(items[i]);
}

void guard_shared_reuse() {
  if (lang::Trace::current().builder().inside_loop()) sync_block();
}

RawTile load_tile(const Sequence& source, const TileLayout& layout, const TileRange& range,
                  const Pack& fill) {
  PackVars items(layout.items, fill);
  const Value<u32> count = range.count(layout);
  const Value<u32> mine = layout.first();
  const Value<u64> start = range.first + mine;
  when(count == layout.size() && range.aligned, [&] {
    for (unsigned row = 0; row < layout.items; row += layout.run) {
      const std::vector<Pack> run = source.load_run(start + layout.offset(row), layout.run);
      for (unsigned i = 0; i < layout.run; ++i) items[row + i].set(detail::convert_like(run[i], fill));
    }
  }).otherwise([&] {
    for (unsigned i = 0; i < layout.items; ++i) {
      when(mine + layout.offset(i) < count,
           [&] { items[i].set(detail::convert_like(source.load(start + layout.offset(i)), fill)); });
    }
  });
  return {layout, items.get()};
}

void store_tile(const Sequence& destination, const RawTile& tile, const TileRange& range) {
  const TileLayout& layout = tile.layout;
  const Value<u32> count = range.count(layout);
  const Value<u32> mine = layout.first();
  const Value<u64> start = range.first + mine;
  when(count == layout.size() && range.aligned, [&] {
    for (unsigned row = 0; row < layout.items; row += layout.run) {
      destination.store_run(start + layout.offset(row), std::span(tile.items).subspan(row, layout.run));
    }
  }).otherwise([&] {
    for (unsigned i = 0; i < layout.items; ++i) {
      when(mine + layout.offset(i) < count,
           [&] { destination.store(start + layout.offset(i), tile.items[i]); });
    }
  });
}

RawTile rearrange(const RawTile& tile, const TileLayout& layout) {
  if (layout == tile.layout || layout.items == 1) return {layout, tile.items};
  const SharedPacks exchange(tile.items.front(), layout.size());
  guard_shared_reuse();
  for (unsigned i = 0; i < layout.items; ++i)
    exchange.store(tile.layout.first() + tile.layout.offset(i), tile.items[i]);
  sync_block();
  RawTile moved{layout, {}};
  for (unsigned i = 0; i < layout.items; ++i)
    moved.items.push_back(exchange.load(layout.first() + layout.offset(i)));
  return moved;
}

}  // namespace collectives

namespace detail {

unsigned TileLayout::size() const { return items * block_threads(); }

Value<u32> TileLayout::first() const {
  const Value<u32> thread = thread_rank();
  return thread / team * (team * items) + thread % team * run;
}

RawTile single_item(Pack item) { return {{.team = warp_size()}, {std::move(item)}}; }

RawTile block_load(const Region& source, const Subscript& first, unsigned items, const Pack& fill) {
  constexpr unsigned most = 256;
  if (items == 0 || items > most) {
    fail(ErrorCode::invalid_kernel, "block_load takes 1 to {} items a thread, but got {}", most, items);
  }
  // The run does not depend on the type, so tiles of equally many items line up item by item.
  const TileLayout layout{items, std::gcd(items, 4U), warp_size()};
  lang::require_whole_blocks();
  const collectives::RegionSequence sequence(source, first.where);
  return collectives::load_tile(sequence, layout, sequence.range(first, layout), fill);
}

void block_store(const Region& destination, const Subscript& first, const RawTile& tile) {
  if (tile.items.front().size() != destination.fields()) {
    fail(ErrorCode::invalid_kernel, "block_store: expected elements of {} scalars, but got {}",
         destination.fields(), tile.items.front().size());
  }
  lang::require_whole_blocks();
  const collectives::RegionSequence sequence(destination, first.where);
  collectives::store_tile(sequence, tile, sequence.range(first, tile.layout));
}

}  // namespace detail
}  // namespace anywarp
