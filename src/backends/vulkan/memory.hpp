#pragma once

#include <map>
#include <mutex>
#include <set>

#include "backends/vulkan/context.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::vulkan {

inline VkBuffer buffer_of(const driver::Memory& memory) {
  return std::bit_cast<VkBuffer>(memory.native.handle);
}

/// A buffer of the caller's. Two of them may be bound to the same memory, whatever their addresses.
struct Borrowed final : driver::Memory {};

/// Hands out buffers. Small ones are carved from slabs, since a driver may allow only 4096 allocations.
class Allocator {
 public:
  explicit Allocator(const Context& context) : context_(context) {}

  /// Null if the device is out of memory.
  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind kind);
  std::unique_ptr<driver::Memory> borrow(VkBuffer buffer, std::size_t bytes) const;

 private:
  std::unique_ptr<driver::Memory> allocate_whole(std::size_t bytes, driver::MemoryKind kind) const;
  u64 address_of(VkBuffer buffer) const;

  struct Slab;
  struct Piece;

  const Context& context_;
  std::shared_ptr<void> token_ = std::make_shared<char>();
  std::mutex mutex_;
  /// Those with a free piece, by kind and size of piece.
  std::map<std::pair<driver::MemoryKind, std::size_t>, std::set<std::shared_ptr<Slab>>> open_slabs_;
};

}  // namespace anywarp::backends::vulkan
