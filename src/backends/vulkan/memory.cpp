#include "backends/vulkan/memory.hpp"

#include "base/fail.hpp"

namespace anywarp::backends::vulkan {
namespace {

constexpr std::size_t slab_bytes = 4 << 20;
constexpr std::size_t largest_piece = slab_bytes / 16;
constexpr std::size_t smallest_piece = 256;
constexpr std::size_t most_pieces = 1024;

struct Allocation : driver::Memory {
  /// Its copies count the allocations.
  std::shared_ptr<void> token;
  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
};

/// Vulkan lists memory types from best to worst, and always has one of each kind without the cache.
u32 choose_type(const VkPhysicalDeviceMemoryProperties& memory, u32 allowed, driver::MemoryKind kind) {
  constexpr VkFlags mappable = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  const bool pinned = kind != driver::MemoryKind::device;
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

/// Pieces of one size.
struct Allocator::Slab {
  std::unique_ptr<driver::Memory> memory;
  std::size_t pieces;
  std::vector<std::size_t> free_offsets{};
};

struct Allocator::Piece : driver::Memory {
  using Slabs = std::set<std::shared_ptr<Slab>>;

  Piece(std::mutex& guard, Slabs& open_slabs) : mutex(guard), open(open_slabs), slab(*open.begin()) {
    native = {slab->memory->native.handle, slab->free_offsets.back()};
    address = slab->memory->address + native.offset;
    host = slab->memory->host != nullptr ? slab->memory->host + native.offset : nullptr;
    slab->free_offsets.pop_back();
    if (slab->free_offsets.empty()) open.erase(slab);
  }
  Piece(const Piece&) = delete;
  Piece& operator=(const Piece&) = delete;
  ~Piece() override {
    const std::lock_guard lock(mutex);
    slab->free_offsets.push_back(native.offset);
    open.insert(slab);
    if (slab->free_offsets.size() == slab->pieces) open.erase(slab);
  }

  std::mutex& mutex;
  Slabs& open;
  std::shared_ptr<Slab> slab;
};

std::unique_ptr<driver::Memory> Allocator::allocate(std::size_t bytes, driver::MemoryKind kind) {
  if (bytes > largest_piece) return allocate_whole(bytes, kind);
  const std::size_t piece = std::bit_ceil(std::max(bytes, smallest_piece));
  const std::lock_guard lock(mutex_);
  Piece::Slabs& open = open_slabs_[{kind, piece}];
  if (open.empty()) {
    const std::size_t pieces = std::min(slab_bytes / piece, most_pieces);
    Slab slab{allocate_whole(pieces * piece, kind), pieces};
    if (!slab.memory) return nullptr;
    for (std::size_t i = 0; i < pieces; ++i) slab.free_offsets.push_back(i * piece);
    open.insert(std::make_shared<Slab>(std::move(slab)));
  }
  return std::make_unique<Piece>(mutex_, open);
}

std::unique_ptr<driver::Memory> Allocator::allocate_whole(std::size_t bytes, driver::MemoryKind kind) const {
  const Instance& api = context_.api;
  const Physical& physical = context_.physical;
  auto allocation = std::make_unique<Allocation>();
  allocation->token = token_;
  if (token_.use_count() - 1 > physical.properties.limits.maxMemoryAllocationCount ||
      bytes > physical.properties11.maxMemoryAllocationSize)
    return nullptr;
  auto buffer_info = structure<VkBufferCreateInfo>(VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO);
  buffer_info.size = bytes;
  buffer_info.usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (context_.ray_tracing) {
    buffer_info.usage |= VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                         VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR |
                         VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR;
  }
  allocation->buffer =
      context_.create("create a buffer", api.vkCreateBuffer, api.vkDestroyBuffer, buffer_info);
  VkBuffer buffer = allocation->buffer.get();

  VkMemoryRequirements needs;
  api.vkGetBufferMemoryRequirements(context_.handle(), buffer, &needs);
  auto flags = structure<VkMemoryAllocateFlagsInfo>(VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO);
  flags.flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT;
  const VkMemoryAllocateInfo info{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                  choose_type(physical.memory, needs.memoryTypeBits, kind)};
  if (needs.size >
      physical.memory.memoryHeaps[physical.memory.memoryTypes[info.memoryTypeIndex].heapIndex].size)
    return nullptr;
  VkDeviceMemory memory = VK_NULL_HANDLE;
  const VkResult result = api.vkAllocateMemory(context_.handle(), &info, nullptr, &memory);
  if (result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY ||
      result == VK_ERROR_TOO_MANY_OBJECTS)
    return nullptr;
  check(result, "allocate memory");
  allocation->memory = context_.own(memory, api.vkFreeMemory);
  check(api.vkBindBufferMemory(context_.handle(), buffer, memory, 0), "bind memory");

  allocation->native.handle = std::bit_cast<u64>(buffer);
  allocation->address = address_of(buffer);
  if (kind != driver::MemoryKind::device) {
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
  auto memory = std::make_unique<Borrowed>();
  memory->native.handle = std::bit_cast<u64>(buffer);
  memory->address = address_of(buffer);
  return memory;
}

u64 Allocator::address_of(VkBuffer buffer) const {
  const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer};
  return context_.api.vkGetBufferDeviceAddress(context_.handle(), &info);
}

}  // namespace anywarp::backends::vulkan
