#include "anywarp/detail/interop.hpp"

#include "base/fail.hpp"
#include "base/fork.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::detail {
namespace {

driver::Device& driver_of(Api api, const Device& device) {
  if (device.info().api != api) reject("expected a {} device, but got {}", name_of(api), device.info().id);
  // The caller may now put work of its own between two calls.
  if (!runtime::is_synchronous(api)) device.state().flusher.stop();
  return device.state().driver();
}

}  // namespace

Device adopt_device(Api api, const NativeDevice& native, const DeviceOptions& options) {
  require_not_forked();
  watch_for_fork();
  if (native.context == nullptr || (api != Api::cuda && native.physical == nullptr)) {
    reject("adopt_device: a handle is null");
  }
  try {
    return Device(make_fork_safe<runtime::DeviceState>(driver::backend(api).adopt(native),
                                                       fmt::format("{}:adopted", name_of(api)), options));
  } catch (const driver::Absence& absence) {
    fail(ErrorCode::no_device, "adopt_device: {}; {}", absence.reason, absence.remedy);
  }
}

Stream adopt_stream(Api api, const Device& device, void* queue) {
  if (queue == nullptr && api != Api::cuda) reject("adopt_stream: the queue is null");
  constexpr std::uintptr_t per_thread = 2;
  if (api == Api::cuda && std::bit_cast<std::uintptr_t>(queue) == per_thread)
    reject(
        "adopt_stream: cudaStreamPerThread is another stream in each thread: adopt one from "
        "cudaStreamCreate");
  return Stream(make_fork_safe<runtime::StreamState>(device, driver_of(api, device).adopt_queue(queue)));
}

RawView borrow(Api api, const Device& device, NativeMemory memory, const Shape& shape, std::size_t width,
               std::span<const Field> fields) {
  if (memory.handle == 0 && (shape.size() != 0 || api == Api::opencl || api == Api::vulkan)) {
    reject("borrow: the memory is null");
  }
  std::size_t bytes = 0;
  if (__builtin_mul_overflow(shape.size(), width, &bytes) ||
      __builtin_add_overflow(bytes, memory.offset, &bytes)) {
    reject("borrow: {} elements from byte {} are more than any buffer holds", shape.size(), memory.offset);
  }
  auto block =
      std::make_unique<runtime::Block>(api, driver_of(api, device).borrow(memory.handle, bytes), bytes);
  RawView view = dense_view(
      std::make_shared<runtime::Buffer>(device, runtime::Buffer::Kind::borrowed, std::move(block), bytes),
      shape, width, fields.front().type);
  view.offset = memory.offset;
  for (const Field& field : fields) {
    if (runtime::address_of(view) % size_of(field.type) != 0) {
      reject("borrow: {} must start at a multiple of {} bytes", name_of(field.type), size_of(field.type));
    }
  }
  return view;
}

void make_wait(Api api, void* queue, const Event& event) {
  driver_of(api, event.state().device).adopt_queue(queue)->wait_for(event.state().flushed());
}

NativeDevice native_device(Api api, const Device& device) { return driver_of(api, device).native; }

void* native_queue(Api api, const Stream& stream) {
  driver_of(api, stream.device());
  return stream.state().native_queue();
}

NativeMemory native_memory(Api api, const RawView& view) {
  driver_of(api, device_of(view));
  runtime::Buffer& buffer = *view.buffer;
  if (!buffer.is_exposed.exchange(true) && buffer.is_shared_with_tensors) runtime::launch_all_deferred();
  const driver::Location first = buffer.at(view.offset);
  return {first.memory->native.handle, first.memory->native.offset + first.offset};
}

}  // namespace anywarp::detail
