// Views, and their ways in and out: Python's buffers, and DLPack.

#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>

#include <anywarp/detail/interop.hpp>

#include "binding.hpp"

namespace binding {
namespace {

using Integers = std::vector<std::int64_t>;

template <class Integer>
aw::Shape shape_of(const Integer* extents, std::size_t rank) {
  return aw::Shape(std::vector<std::size_t>(extents, extents + rank));
}

template <class Range>
nb::typed<nb::tuple, int, nb::ellipsis> tuple_of(const Range& numbers) {
  auto result = nb::steal<nb::tuple>(PyTuple_New(numbers.end() - numbers.begin()));
  Py_ssize_t at = 0;
  for (const auto number : numbers)
    PyTuple_SET_ITEM(result.ptr(), at++, PyLong_FromLongLong(static_cast<long long>(number)));
  return result;
}

/// Elements of the caller's, wherever their strides lead. Those count bytes.
RawView borrow_strided(const aw::Device& device, const void* first, const aw::Shape& shape,
                       std::span<const std::int64_t> strides, std::size_t width, DType type) {
  std::int64_t below = 0;
  auto above = static_cast<std::int64_t>(shape.size() != 0 ? width : 0);
  for (std::size_t axis = 0; axis < shape.rank() && shape.size() != 0; ++axis)
    (strides[axis] < 0 ? below : above) +=
        std::abs(strides[axis]) * static_cast<std::int64_t>(shape[axis] - 1);
  RawView view = borrow(device.info().api, device, {std::bit_cast<std::uint64_t>(first) - below},
                        (below + above) / size_of(type), size_of(type), std::array{Field{type, 0}});
  view = dense_view(view.buffer, shape, width, type);
  view.offset = below;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] > 1 && shape.size() != 0) view.strides[axis] = strides[axis];
  }
  return view;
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

/// Another library's memory, which lives as long as this.
struct Tensor {
  explicit Tensor(nb::handle capsule) {
    nb::ndarray<> changeable;
    writable = nb::try_cast(capsule, changeable, false);
    if (writable)
      array = nb::ndarray<nb::ro>(changeable);
    else if (!nb::try_cast(capsule, array, false))
      throw nb::buffer_error("expected a DLPack capsule that has not been used");
  }

  RawView view(const aw::Device& device, DType type) const {
    Integers strides(array.stride_ptr(), array.stride_ptr() + array.ndim());
    for (std::int64_t& stride : strides) stride *= static_cast<std::int64_t>(array.itemsize());
    return borrow_strided(device, array.data(), shape_of(array.shape_ptr(), array.ndim()), strides,
                          array.itemsize(), type);
  }

  nb::ndarray<nb::ro> array;
  bool writable;
};

template <class... ReadOnly>
nb::object lend(const RawView& view, nb::handle owner, std::uint8_t code) {
  const aw::DeviceInfo& info = device_of(view).info();
  const NativeMemory memory = native_memory(info.api, view);
  Integers strides;
  for (std::size_t axis = 0; axis < view.shape.rank(); ++axis)
    strides.push_back(view.strides[axis] / static_cast<std::int64_t>(view.width));
  const bool is_cuda = info.api == aw::Api::cuda;
  return nb::ndarray<nb::array_api, ReadOnly...>(
             std::bit_cast<void*>(memory.handle + memory.offset), view.shape.rank(), view.shape.begin(),
             owner, strides.data(), {code, static_cast<std::uint8_t>(8 * view.width), 1},
             is_cuda ? nb::device::cuda::value : nb::device::cpu::value, is_cuda ? info.cuda_ordinal : 0)
      .cast(nb::rv_policy::reference);
}

}  // namespace

void bind_memory(nb::module_& module) {
  nb::enum_<DType> types(module, "DType");
  for (auto type = DType::boolean; type <= DType::f8_e5m2;
       type = static_cast<DType>(static_cast<int>(type) + 1))
    types.value(std::string{name_of(type)}.c_str(), type);

  nb::class_<RawView>(module, "View")
      .def_prop_ro("shape", [](const RawView& view) { return tuple_of(view.shape); })
      .def_prop_ro(
          "strides",
          [](const RawView& view) { return tuple_of(std::span(view.strides).first(view.shape.rank())); })
      .def_ro("offset", &RawView::offset)
      .def_prop_ro("is_contiguous", &RawView::is_contiguous)
      .def("reshape",
           [](const RawView& view, const Integers& shape) {
             return view.reshape(shape_of(shape.data(), shape.size()));
           })
      .def("slice", [](const RawView& view, std::size_t axis, std::size_t begin,
                       std::size_t end) { return view.slice(axis, begin, end); })
      .def("permute",
           [](const RawView& view, const std::vector<std::size_t>& axes) { return view.permute(axes); })
      .def("field",
           [](const RawView& view, DType type, std::uint32_t offset) { return view.field({type, offset}); })
      // Nothing checks this one. Its arguments come from NumPy's indexing of the same layout.
      .def("relaid", [](const RawView& view, const Integers& shape, const Integers& strides,
                        std::int64_t shift, std::size_t width, DType type) {
        RawView other = dense_view(view.buffer, shape_of(shape.data(), shape.size()), width, type);
        other.offset = view.offset + (other.size() != 0 ? shift : 0);
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
          if (shape[axis] > 1 && other.size() != 0) other.strides[axis] = strides[axis];
        }
        return other;
      });
  module.def("indices", [](const Integers& shape) {
    return columns_of(aw::indices(shape_of(shape.data(), shape.size())))[0];
  });
  module.def("allocate",
             queued(+[](aw::Stream& stream, const Integers& shape, std::size_t width, DType type) {
               return allocate(stream, shape_of(shape.data(), shape.size()), width, type);
             }));
  module.def("copy", queued(aw::detail::copy));

  module.def("borrow", [](const aw::Device& cpu, nb::handle array, DType type) {
    const HostBuffer host(array, PyBUF_STRIDES);
    return borrow_strided(cpu, host.buf, shape_of(host.shape, host.ndim),
                          {host.strides, static_cast<std::size_t>(host.ndim)}, host.itemsize, type);
  });
  module.def("upload", [](Queue& queue, nb::handle array, const RawView& view) {
    const HostBuffer host(array, PyBUF_C_CONTIGUOUS);
    run(queue, [&](aw::Stream& stream) { write(stream, host.buf, host.len / view.width, view); });
  });
  module.def("download", [](Queue& queue, const RawView& view, nb::handle array) {
    const HostBuffer host(array, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE);
    run(queue, [&](aw::Stream& stream) { read(stream, view, host.buf, host.len / view.width); });
  });

  nb::class_<Tensor>(module, "Tensor")
      .def(nb::init<nb::handle>())
      .def_ro("writable", &Tensor::writable)
      .def_prop_ro("type",
                   [](const Tensor& tensor) {
                     const nb::dlpack::dtype type = tensor.array.dtype();
                     return std::tuple<int, int, int>(type.code, type.bits, type.lanes);
                   })
      .def("view", &Tensor::view);
  module.def(
      "lend",
      [](const RawView& view, nb::handle owner, std::uint8_t code, bool writable) {
        return writable ? lend<>(view, owner, code) : lend<nb::ro>(view, owner, code);
      },
      nb::sig("def lend(view: View, owner: object, code: int, writable: bool, /) -> typing.Any"));
}

}  // namespace binding
