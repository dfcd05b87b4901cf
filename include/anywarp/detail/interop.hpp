#pragma once

#include "anywarp/detail/native_handles.hpp"
#include "anywarp/view.hpp"

// Each throws if the device belongs to another API than `api`.

namespace anywarp::detail {

Device adopt_device(Api api, const NativeDevice& native, const DeviceOptions& options);
Stream adopt_stream(Api api, const Device& device, void* queue);
RawView borrow(Api api, const Device& device, NativeMemory memory, const Shape& shape, std::size_t width,
               std::span<const Field> fields);

void make_wait(Api api, void* queue, const Event& event);

NativeDevice native_device(Api api, const Device& device);
void* native_queue(Api api, const Stream& stream);
NativeMemory native_memory(Api api, const RawView& view);

template <class T>
View<T> borrow_as(Api api, const Device& device, NativeMemory memory, const Shape& shape) {
  return View<T>(borrow(api, device, memory, shape, sizeof(T), fields_of<std::remove_const_t<T>>()));
}

}  // namespace anywarp::detail
