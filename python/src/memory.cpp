// Views, and their ways in and out through Python's buffers.

#include "memory.hpp"

namespace binding {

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

void bind_memory(nb::module_& module) {
  nb::enum_<DType> types(module, "DType");
  for (auto type = DType::boolean; type <= DType::f8_e5m2;
       type = static_cast<DType>(static_cast<int>(type) + 1))
    types.value(std::string{name_of(type)}.c_str(), type);

  nb::class_<RawView>(module, "View")
      .def_prop_ro("shape", [](const RawView& view) { return tuple_of(view.shape); })
      .def("field",
           [](const RawView& view, DType type, std::uint32_t offset) { return view.field({type, offset}); });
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
}

}  // namespace binding
