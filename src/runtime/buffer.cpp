#include "runtime/buffer.hpp"

#include "base/fail.hpp"
#include "base/system.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp {

runtime::Buffer::~Buffer() {
  if (forked()) {
    [[maybe_unused]] const Block* parents = block_.release();  // Freeing it would call the driver.
    return;
  }
  try {
    if (kind == Kind::pooled) {
      device.state().pool.release(std::move(block_));
    } else if (kind == Kind::pinned) {
      block_->disown();
      block_->wait_until_idle();
    }
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

namespace detail {
namespace {

std::size_t bytes_of(const Shape& shape, std::size_t width) {
  if (shape.size() > (std::size_t{1} << 62) / width) {
    fail(ErrorCode::out_of_memory, "cannot allocate {} elements of {} bytes", shape.size(), width);
  }
  return shape.size() * width;
}

}  // namespace

RawView allocate(Stream& stream, const Shape& shape, std::size_t width, DType dtype) {
  return dense_view(stream.state().allocate(bytes_of(shape, width)), shape, width, dtype);
}

RawView allocate_pinned(const Device& device, std::size_t count, std::size_t width) {
  const Shape shape = count;
  const std::size_t bytes = bytes_of(shape, width);
  auto memory =
      device.state().driver().allocate(std::max<std::size_t>(bytes, 1), driver::MemoryKind::pinned_host);
  if (!memory) {
    fail(ErrorCode::out_of_memory, "cannot pin {} bytes for {}: the host has {}", bytes, device.info().id,
         physical_memory());
  }
  auto block = std::make_unique<runtime::Block>(std::move(memory), bytes);
  return dense_view(
      std::make_shared<runtime::Buffer>(device, runtime::Buffer::Kind::pinned, std::move(block), bytes),
      shape, width, DType::u8);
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
