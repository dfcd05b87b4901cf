#pragma once

#include "anywarp/detail/interop.hpp"

// The cpu device works on the caller's own memory without a copy.

namespace anywarp::cpu {

template <class T>
View<T> borrow(const Device& device, T* data, const Shape& shape) {
  return detail::borrow_as<T>(Api::cpu, device, {reinterpret_cast<std::uint64_t>(data)}, shape);
}

/// The address of the view's first element.
template <class T>
T* native(const View<T>& view) {
  const detail::NativeMemory memory = detail::native_memory(Api::cpu, view.raw());
  return std::bit_cast<T*>(memory.handle + memory.offset);
}

}  // namespace anywarp::cpu
