#pragma once

#include "anywarp/detail/raw_view.hpp"
#include "runtime/pool.hpp"

namespace anywarp::runtime {

using detail::Columns;
using detail::RawView;

/// Checked mode fills new memory with this, and keeps that many bytes of it on both sides of an array.
/// Read as a float or a double it is a NaN.
inline constexpr u32 poison = 0xFFF5A5C3;
inline constexpr std::size_t guard_bytes = 512;

/// The memory behind views.
class Buffer : public std::enable_shared_from_this<Buffer> {
 public:
  enum class Kind : u8 { pooled, pinned, mapped, borrowed };

  Buffer(Device owner, Kind origin, std::unique_ptr<Block> block, std::size_t size, std::size_t guard = 0)
      : device(std::move(owner)),
        kind(origin),
        bytes(size),
        guarded(guard != 0),
        start_(guard),
        block_(std::move(block)) {}
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  Block& block() const { return *block_; }
  driver::Location at(std::size_t offset) const { return {block_->memory.get(), start_ + offset}; }
  u64 address() const { return block_->memory->address + start_; }
  u64 address_space() const { return block_->memory->address_space; }

  const Device device;
  const Kind kind;
  const std::size_t bytes;
  const bool guarded;
  /// What the tensor layer knows of it, so that two tensors over one buffer see each other's writes.
  std::weak_ptr<void> tensor_storage;
  /// Whether a tensor has ever been over it and a view, and whether its native handle has been given out.
  std::atomic<bool> is_shared_with_tensors = false;
  std::atomic<bool> is_exposed = false;

 private:
  std::size_t start_;
  std::unique_ptr<Block> block_;
};

/// The bytes of its buffer from a view's lowest element to the end of its highest.
struct Extent {
  std::size_t begin;
  std::size_t end;
};
Extent extent_of(const RawView& view);

/// Of its elements, with those that a broadcast repeats counted once.
u64 distinct_bytes(const RawView& view);
u64 distinct_bytes(const Columns& views);

inline u64 address_of(const RawView& view) { return view.buffer->address() + view.offset; }

}  // namespace anywarp::runtime
