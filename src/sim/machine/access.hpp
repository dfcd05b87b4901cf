#pragma once

#include <mutex>

#include "sim/machine/global_memory.hpp"
#include "sim/machine/patterns.hpp"
#include "sim/machine/warp.hpp"

namespace anywarp::sim {

/// One request to memory by a warp's active lanes. Making it checks the addresses, and reports those that are
/// bad.
class Access {
 public:
  /// At the address that `how` names.
  Access(Warp& by, const MemoryUse& how);
  Access(Warp& by, const MemoryUse& how, const Lanes<u64>& at);

  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access() = default;

  /// Call it once the bytes have moved, with the lanes that changed any. It tells the observers.
  void finish(Mask changed = 0) const;
  /// Lets later loads like this one skip their checks.
  void make_habit() const;
  /// To hold while the bytes move.
  std::unique_lock<std::mutex> lock() const {
    return global == 0 || use.strength == MemoryUse::Strength::plain
               ? std::unique_lock<std::mutex>()
               : std::unique_lock(GlobalMemory::instance().strong_accesses);
  }

  Mask lanes() const { return global | shared | remote | local; }
  /// Within the lane's space.
  u64 address(u32 lane) const { return first + pattern->distances[lane]; }
  Lanes<u64> addresses() const;
  /// The bytes between the places of neighbouring lanes, or `Pattern::uneven`.
  u64 stride() const { return region_ == nullptr ? Pattern::uneven : pattern->stride; }
  /// Every lane has a place to read. Only those in `lanes()` may write.
  std::byte* place(u32 lane) const { return std::bit_cast<std::byte*>(origin_ + places_[lane]); }

  Warp& warp;
  const MemoryUse& use;
  /// The lanes with good addresses in each space. Constants and parameters count as global.
  Mask global = 0;
  Mask shared = 0;
  /// In the shared memory of another block of the cluster.
  Mask remote = 0;
  Mask local = 0;
  u64 first = 0;
  const Pattern* pattern = &own_;

 private:
  /// `row` has each lane's address, less `offset`.
  void locate(const void* row, bool wide, u64 offset);
  bool locate_in_one_region();
  void locate_each_lane();
  void locate_lane(u32 lane);
  void check_races(Mask changed) const;

  /// Where all lanes lie, if they do.
  const Region* region_ = nullptr;
  u64 origin_ = 0;
  /// The pattern's distances, unless the lanes were located one by one.
  const u64* places_ = nullptr;
  Lanes<u64> own_places_;
  Pattern own_;
};

/// Tells `AsyncRaces` of a thread's own access to the shared memory of its cluster, at `first` plus each of
/// the lanes' distances.
void check_async_races(Warp& warp, const MemoryUse& use, Mask lanes, u64 first, const Pattern& pattern);

struct SharedPlace {
  Block* block;
  u32 address;

  std::byte* data() const;
};

/// What one lane needs of memory. `name` stands for it in a fault.
struct Extent {
  u64 bytes;
  u32 alignment;
  std::string_view name;
};

/// These two check one lane's address, and count nothing. They give nothing after a fault.
std::optional<SharedPlace> find_shared(Warp& warp, u32 lane, Space space, u64 address, const Extent& extent);
std::byte* find_global(Warp& warp, u32 lane, u64 address, const Extent& extent);

/// Bytes at a generic address of one lane, with no counting. It gives false if they are not all there.
bool peek(Warp& warp, u32 lane, u64 address, std::span<std::byte> bytes);

/// Such as "`tile`" or "an allocation".
std::string describe(const Region& region, Space space);

}  // namespace anywarp::sim
