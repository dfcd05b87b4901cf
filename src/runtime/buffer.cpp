#include "runtime/buffer.hpp"

#include "base/fail.hpp"
#include "base/system.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp {

runtime::Buffer::~Buffer() {
  if (forked() && block_->api != Api::cpu) {
    [[maybe_unused]] const Block* parents = block_.release();  // Freeing it would call the driver.
    return;
  }
  try {
    if (kind == Kind::pooled) {
      device.state().pool.release(std::move(block_));
    } else if (kind != Kind::borrowed) {
      block_->disown();
      block_->wait_until_idle();
    }
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

u64 runtime::distinct_bytes(const RawView& view) {
  u64 bytes = view.counting || view.size() == 0 ? 0 : view.width;
  for (std::size_t axis = 0; axis < view.shape.rank(); ++axis)
    bytes *= view.strides[axis] != 0 ? view.shape[axis] : 1;
  return bytes;
}

u64 runtime::distinct_bytes(const Columns& views) {
  u64 bytes = 0;
  for (const RawView& view : views) bytes += distinct_bytes(view);
  return bytes;
}

namespace detail {
namespace {

std::size_t bytes_of(const Shape& shape, std::size_t width) {
  if (shape.size() > (std::size_t{1} << 62) / width) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} elements of {} bytes", shape.size(), width);
  }
  return shape.size() * width;
}

RawView allocate_on_host(const Device& device, driver::MemoryKind kind, const Shape& shape, std::size_t width,
                         DType dtype) {
  using runtime::Buffer;
  const std::size_t bytes = bytes_of(shape, width);
  auto memory = device.state().driver().allocate(round_up(std::max<std::size_t>(bytes, 1), 16), kind);
  if (!memory) {
    fail(ErrorCode::out_of_memory, "cannot pin {} bytes for {}: the host has {}", bytes, device.info().id,
         physical_memory());
  }
  memory->mapped = kind == driver::MemoryKind::mapped_host;
  const Buffer::Kind origin = memory->mapped ? Buffer::Kind::mapped : Buffer::Kind::pinned;
  auto block = std::make_unique<runtime::Block>(device.info().api, std::move(memory), bytes);
  return dense_view(std::make_shared<Buffer>(device, origin, std::move(block), bytes), shape, width, dtype);
}

}  // namespace

RawView allocate(Stream& stream, const Shape& shape, std::size_t width, DType dtype) {
  return dense_view(stream.state().allocate(bytes_of(shape, width)), shape, width, dtype);
}

RawView allocate_pinned(const Device& device, std::size_t count, std::size_t width) {
  return allocate_on_host(device, driver::MemoryKind::pinned_host, count, width, DType::u8);
}

RawView allocate_mapped(const Device& device, const Shape& shape, std::size_t width, DType dtype) {
  return allocate_on_host(device, driver::MemoryKind::mapped_host, shape, width, dtype);
}

Device device_of(const RawView& view) {
  if (!view.buffer) reject("the view is empty or was moved from, so it has no device");
  return view.buffer->device;
}

std::byte* host_address(const RawView& view) {
  if (!view.buffer) return nullptr;
  const driver::Location first = view.buffer->at(view.offset);
  return first.memory->host + first.offset;
}

}  // namespace detail
}  // namespace anywarp
