#pragma once

#include <mutex>

#include "sim/machine/warp.hpp"

namespace anywarp::sim {

/// One request to memory by a warp's active lanes. Making it checks the addresses, and reports those that are
/// bad.
class Access {
 public:
  /// At the address that `how` names.
  Access(Warp& by, const MemoryUse& how);
  Access(Warp& by, const MemoryUse& how, const Lanes<u64>& at);

  /// Call it once the bytes have moved, with the lanes that changed any. It tells the observers.
  void finish(Mask changed = 0) const;
  /// To hold while the bytes move.
  std::unique_lock<std::mutex> lock() const;

  Mask lanes() const { return global | shared | local; }
  /// Every lane has a place to read. Only those in `lanes()` may write.
  std::byte* place(u32 lane) const { return std::bit_cast<std::byte*>(origin_ + places_[lane]); }

  Warp& warp;
  const MemoryUse& use;
  /// The lanes with good addresses in each space. Constants and parameters count as global.
  Mask global = 0;
  Mask shared = 0;
  Mask local = 0;
  /// Within each lane's space.
  Lanes<u64> addresses;

 private:
  void locate();
  bool locate_in_one_region();
  void locate_lane(u32 lane);
  void report_outside(u32 lane, Space space, const Region& nearest);

  u64 origin_ = 0;
  /// `addresses`, unless the lanes were located one by one.
  const u64* places_ = addresses.data();
  Lanes<u64> own_places_;
};

/// Bytes at a generic address of one lane, with no counting. It gives false if they are not all there.
bool peek(Warp& warp, u32 lane, u64 address, std::span<std::byte> bytes);

/// Such as "`tile`" or "an allocation".
std::string describe(const Region& region, Space space);

}  // namespace anywarp::sim
