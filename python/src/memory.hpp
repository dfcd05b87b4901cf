#pragma once

#include <anywarp/detail/interop.hpp>

#include "binding.hpp"

namespace binding {

using Integers = std::vector<std::int64_t>;

template <class Integer>
aw::Shape shape_of(const Integer* extents, std::size_t rank) {
  static_assert(sizeof(Integer) == sizeof(std::size_t));
  return aw::Shape(std::span(reinterpret_cast<const std::size_t*>(extents), rank));
}

template <class Range>
nb::typed<nb::tuple, int, nb::ellipsis> tuple_of(const Range& numbers) {
  auto result = nb::steal<nb::tuple>(PyTuple_New(numbers.end() - numbers.begin()));
  Py_ssize_t at = 0;
  for (const auto number : numbers)
    PyTuple_SET_ITEM(result.ptr(), at++, PyLong_FromLongLong(static_cast<long long>(number)));
  return result;
}

/// It asks for no format, which NumPy cannot give for the small floats.
struct HostBuffer : Py_buffer {
  HostBuffer(nb::handle array, int flags) : Py_buffer{} {
    if (PyObject_GetBuffer(array.ptr(), this, flags) != 0) throw nb::python_error();
  }
  HostBuffer(const HostBuffer&) = delete;
  HostBuffer& operator=(const HostBuffer&) = delete;
  ~HostBuffer() { PyBuffer_Release(this); }
};

/// Elements of the caller's, wherever their strides lead. Those count bytes.
RawView borrow_strided(const aw::Device& device, const void* first, const aw::Shape& shape,
                       std::span<const std::int64_t> strides, std::size_t width, DType type);

}  // namespace binding
