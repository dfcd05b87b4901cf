#include "sim/machine/global_memory.hpp"

#include <algorithm>

#include "base/system.hpp"

namespace anywarp::sim {

GlobalMemory& GlobalMemory::instance() {
  static GlobalMemory& memory = *new GlobalMemory;
  return memory;
}

Allocation GlobalMemory::enrol(Region region, std::function<void()> release) {
  const std::lock_guard lock(mutex_);
  const auto entry = regions_.insert({region.begin, {region, {}}});
  Allocation owner(std::bit_cast<std::byte*>(region.begin),
                   [this, entry, release = std::move(release)](std::byte*) {
                     {
                       const std::lock_guard leaving(mutex_);
                       regions_.erase(entry);
                     }
                     release();
                   });
  entry->second.second = owner;
  return owner;
}

// The gaps take addresses alone. With them, an overrun is told as one, and of the right allocation.
Allocation GlobalMemory::allocate(u64 bytes, std::string_view name) {
  constexpr u64 before = 4096;
  if (bytes > physical_memory()) return nullptr;
  const u64 all = before + bytes + std::clamp<u64>(bytes, 64 << 10, 16 << 20);
  void* pages = allocate_pages(all);
  if (pages == nullptr) return nullptr;
  return enrol({reinterpret_cast<u64>(pages) + before, bytes, name}, [=] { free_pages(pages, all); });
}

Allocation GlobalMemory::expose(void* start, u64 bytes) {
  return enrol({reinterpret_cast<u64>(start), bytes}, [] {});
}

u64 GlobalMemory::allocate_on_heap(u64 bytes) {
  constexpr u64 heap_size = 8 << 20;
  constexpr std::size_t most_pieces = 1 << 15;
  const Allocation piece = bytes <= heap_size ? allocate(bytes) : nullptr;
  const std::lock_guard lock(mutex_);
  if (!piece || heap_bytes_ + bytes > heap_size || heap_.size() == most_pieces) return 0;
  heap_bytes_ += bytes;
  return heap_.emplace(reinterpret_cast<u64>(piece.get()), piece).first->first;
}

bool GlobalMemory::free_on_heap(u64 address) {
  Allocation piece;  // It is freed after the lock.
  const std::lock_guard lock(mutex_);
  const auto entry = heap_.extract(address);
  if (!entry) return address == 0;
  heap_bytes_ -= regions_.find(address)->second.first.bytes;
  piece = std::move(entry.mapped());
  return true;
}

std::optional<Region> GlobalMemory::find(u64 address) const {
  const std::lock_guard lock(mutex_);
  const auto after = regions_.upper_bound(address);
  if (after == regions_.begin()) return std::nullopt;
  const Region& region = std::prev(after)->second.first;
  return region.holds(address, 0) ? std::optional(region) : std::nullopt;
}

std::shared_ptr<const GlobalMemory::Snapshot> GlobalMemory::snapshot() const {
  auto all = std::make_shared<Snapshot>();
  const std::lock_guard lock(mutex_);
  for (const auto& [begin, entry] : regions_) {
    if (all->owners.emplace_back(entry.second.lock())) all->regions.push_back(entry.first);
  }
  return all;
}

const Region& nearest_region(std::span<const Region> regions, u64 address) {
  const auto after = std::ranges::upper_bound(regions, address, {}, &Region::begin);
  return after == regions.begin() ? *after : *std::prev(after);
}

}  // namespace anywarp::sim
