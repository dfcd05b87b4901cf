#include "backends/vulkan/memory.hpp"

#include "base/fail.hpp"

namespace anywarp::backends::vulkan {
namespace {

constexpr std::size_t slab_bytes = 4 << 20;
constexpr std::size_t largest_piece = slab_bytes / 16;
constexpr std::size_t piece_alignment = 256;

struct Allocation : driver::Memory {
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
};

struct Piece : driver::Memory {
  Piece(std::shared_ptr<driver::Memory> whole, std::size_t offset) : slab(std::move(whole)) {
    native = {slab->native.handle, offset};
    address = slab->address + offset;
    host = slab->host != nullptr ? slab->host + offset : nullptr;
  }

  std::shared_ptr<driver::Memory> slab;
};

/// Vulkan lists memory types from best to worst, and always has one of each kind without the cache.
u32 choose_type(const VkPhysicalDeviceMemoryProperties& memory, u32 allowed, driver::MemoryKind kind) {
  constexpr VkFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const bool pinned = kind == driver::MemoryKind::pinned_host;
  const VkFlags needed = pinned ? mappable : VkFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT};
  for (const VkFlags wanted : {pinned ? needed | VK_MEMORY_PROPERTY_HOST_CACHED_BIT : needed, needed}) {
    for (u32 type = 0; type < memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    }
  }
  fail(ErrorCode::driver, "the Vulkan device has no memory type for storage buffers");
}

}  // namespace

std::unique_ptr<driver::Memory> Allocator::allocate(std::size_t bytes, driver::MemoryKind kind) {
  if (bytes > largest_piece) return allocate_whole(bytes, kind);
  const std::lock_guard lock(mutex_);
  Slab& slab = slabs_[kind];
  if (!slab.memory || slab.used + bytes > slab_bytes) slab = {allocate_whole(slab_bytes, kind)};
  if (!slab.memory) return nullptr;
  return std::make_unique<Piece>(slab.memory,
                                 std::exchange(slab.used, round_up(slab.used + bytes, piece_alignment)));
}

std::unique_ptr<driver::Memory> Allocator::allocate_whole(std::size_t bytes, driver::MemoryKind kind) const {
  const Instance& api = context_.api;
  auto allocation = std::make_unique<Allocation>();
  auto buffer_info = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  buffer_info.size = bytes;
  buffer_info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  allocation->buffer =
      context_.create("create a buffer", api.vkCreateBuffer, api.vkDestroyBuffer, buffer_info);
  VkBuffer buffer = allocation->buffer.get();

  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(context_.handle(), buffer, &needs);
  auto flags = structure<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                  choose_type(context_.physical.memory, needs.memoryTypeBits, kind)};
  VkDeviceMemory memory = VK_NULL_HANDLE;
  const VkResult result = api.vkAllocateMemory(context_.handle(), &info, nullptr, &memory);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY) return nullptr;
  check(result, "allocate memory");
  allocation->memory = context_.own(memory, api.vkFreeMemory);
  check(api.vkBindBufferMemory(context_.handle(), buffer, memory, 0), "bind memory");

  allocation->native.handle = std::bit_cast<u64>(buffer);
  allocation->address = address_of(buffer);
  if (kind == driver::MemoryKind::pinned_host) {
    void* host = nullptr;
    check(api.vkMapMemory(context_.handle(), memory, 0, VK_WHOLE_SIZE, 0, &host), "map memory");
    allocation->host = static_cast<std::byte*>(host);
  }
  return allocation;
}

std::unique_ptr<driver::Memory> Allocator::borrow(VkBuffer buffer, std::size_t bytes) const {
  VkMemoryRequirements needs;
  context_.api.vkGetBufferMemoryRequirements(context_.handle(), buffer, &needs);
  if (needs.size < bytes) reject("borrow: the view needs {} bytes, but the buffer has {}", bytes, needs.size);
  auto memory = std::make_unique<driver::Memory>();
  memory->native.handle = std::bit_cast<u64>(buffer);
  memory->address = address_of(buffer);
  return memory;
}

u64 Allocator::address_of(VkBuffer buffer) const {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  return context_.api.vkGetBufferDeviceAddress(context_.handle(), &info);
}

}  // namespace anywarp::backends::vulkan
