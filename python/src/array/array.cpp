// The properties and the core functions of `Array`, and the ways to its memory.

#include "../memory.hpp"
#include "slots.hpp"

namespace binding {
namespace {

using aw::Tensor;

/// Keeps a Python object alive for C++, on any of Python's threads.
std::shared_ptr<void> shared_owner(nb::object owner) {
  return {owner.release().ptr(), [](void* object) {
            const WithGil held;
            Py_DECREF(static_cast<PyObject*>(object));
          }};
}

template <class Work>
auto on_current_stream(const ArrayObject& self, Work work) {
  const OnStream call(self.tensor.device());
  return work(self.tensor);
}

void bind_properties(nb::class_<ArrayObject>& array) {
  const auto strides_of = [](const ArrayObject& self) {
    return tuple_of(std::span(self.tensor.layout().strides).first(self.tensor.rank()));
  };
  // Assigning a shape changes this Array alone, and throws if that would need a copy.
  const auto set_shape = [](ArrayObject& self, nb::handle shape) {
    const auto extents = integers_in(shape);
    if (!extents) throw nb::type_error("expected an integer or a sequence of them as the shape");
    if (self.tensor.rank() == 0)
      throw nb::attribute_error("an array with no axes keeps its shape: use reshape");
    self.tensor = aw::np::reshape(self.tensor, *extents, false);
  };
  array.def_prop_rw(
           "shape", [](const ArrayObject& self) { return tuple_of(self.tensor.shape()); }, set_shape)
      .def_prop_ro("dtype", [](const ArrayObject& self) { return self.tensor.type(); })
      .def_prop_ro("ndim", [](const ArrayObject& self) { return self.tensor.rank(); })
      .def_prop_ro("size", [](const ArrayObject& self) { return self.tensor.size(); })
      .def_prop_ro("strides", strides_of, "In bytes.")
      .def_prop_ro("_is_contiguous", [](const ArrayObject& self) { return self.tensor.is_contiguous(); })
      .def_prop_ro("_writable", [](const ArrayObject& self) { return self.tensor.is_writable(); })
      .def_prop_ro("_offset", [](const ArrayObject& self) { return self.tensor.layout().offset; })
      .def_prop_ro("_storage",
                   [](const ArrayObject& self) {
                     return reinterpret_cast<std::uintptr_t>(self.tensor.storage().get());
                   })
      .def_prop_ro("_is_shared",
                   [](const ArrayObject& self) { return self.tensor.storage().use_count() > 1; })
      .def_prop_ro("_version", [](const ArrayObject& self) { return version_of(self.tensor); })
      .def_prop_ro("_owner",
                   [](const ArrayObject& self) -> nb::typed<nb::object, nb::any> {
                     void* owner = owner_of(self.tensor);
                     return owner != nullptr ? nb::borrow(static_cast<PyObject*>(owner)) : nb::none();
                   })
      .def_prop_ro("_current_stream",
                   [](const ArrayObject& self) -> nb::typed<nb::object, nb::any> {
                     return current_stream(self.tensor.device());
                   })
      .def_prop_ro("_view", [](const ArrayObject& self) { return on_current_stream(self, settled); })
      .def("_order_on",
           [](const ArrayObject& self, nb::object stream) {
             const OnStream call(std::move(stream));
             order_on(call.stream(), self.tensor);
           })
      .def("_as_scalar",
           [](const ArrayObject& self) -> nb::typed<nb::object, nb::any> { return new_result(self.tensor); })
      // Nothing checks this one.
      .def("_relaid", [](const ArrayObject& self, const Integers& shape, const Integers& strides,
                         std::int64_t offset, aw::NumberType type) {
        TensorLayout layout{shape_of(shape.data(), shape.size()), {}, offset};
        std::ranges::copy(strides, layout.strides.begin());
        return Tensor(self.tensor.storage(), layout, type, self.tensor.is_writable());
      });
}

const TensorFunctions core_functions([](Functions& module) {
  namespace np = aw::np;
  using MaybeType = std::optional<aw::NumberType>;
  module.def("empty", &np::empty);
  module.def("full", &np::full);
  module.def("positions", nb::overload_cast<aw::Stream&, std::size_t>(&np::arange));
  module.def("adopt", adopt_result);
  module.def("reshape", &np::reshape, "x"_a, "shape"_a, "copy"_a.none());
  module.def("transpose", &np::transpose, "x"_a, "axes"_a.none());
  module.def("matrix_transpose", &np::matrix_transpose);
  module.def("real", &np::real);
  module.def("imag", &np::imag);
  module.def("view_as", &np::view_as);
  module.def("copy", &np::copy);
  module.def("astype", &np::astype, "x"_a, "dtype"_a);
  module.def("where", &np::where);
  module.def("clip", &np::clip, "x"_a, "low"_a.none(), "high"_a.none());
  module.def("matmul", &np::matmul);

  module.def(
      "reduce",
      [](const Tensor& x, aw::Ufunc ufunc, const np::Axes& axes, MaybeType type, bool keepdims) {
        return np::reduce(ufunc, x, axes, {keepdims, type});
      },
      "x"_a, "ufunc"_a, "axis"_a.none(), "dtype"_a.none(), "keepdims"_a);
  module.def(
      "reduce_from",
      [](const Tensor& x, const std::optional<aw::TensorArg>& initial, const std::optional<Tensor>& where,
         aw::Ufunc ufunc, const np::Axes& axes, MaybeType type,
         bool keepdims) { return reduce_from(ufunc, x, axes, {keepdims, type}, initial, where); },
      "x"_a, "initial"_a.none(), "where"_a.none(), "ufunc"_a, "axis"_a.none(), "dtype"_a.none(),
      "keepdims"_a);
  module.def(
      "accumulate",
      [](const Tensor& x, aw::Ufunc ufunc, std::optional<int> axis, MaybeType type) {
        return np::accumulate(ufunc, x, axis, type);
      },
      "x"_a, "ufunc"_a, "axis"_a.none(), "dtype"_a.none());
  module.def(
      "mean",
      [](const Tensor& x, const std::optional<Tensor>& where, const np::Axes& axes, MaybeType type,
         bool keepdims) {
        return where ? mean_where(x, *where, axes, {keepdims, type}) : np::mean(x, axes, {keepdims, type});
      },
      "x"_a, "where"_a.none(), "axis"_a.none(), "dtype"_a.none(), "keepdims"_a);
  module.def("count_nonzero", &np::count_nonzero, "x"_a, "axis"_a.none(), "keepdims"_a);
  module.def("argmin", &np::argmin, "x"_a, "axis"_a.none(), "keepdims"_a);
  module.def("argmax", &np::argmax, "x"_a, "axis"_a.none(), "keepdims"_a);

  nb::enum_<np::IndexMode>(module, "IndexMode")
      .value("raise_", np::IndexMode::raise)
      .value("wrap", np::IndexMode::wrap)
      .value("clip", np::IndexMode::clip);
  module.def("take", &np::take, "x"_a, "indices"_a, "axis"_a.none(), "mode"_a);
  module.def("put", &np::put, "x"_a, "indices"_a, "values"_a, "mode"_a);
  module.def("flatnonzero", &np::flatnonzero);
  module.def("nonzero", &np::nonzero);
  module.def("first_of", [](const Tensor& x, std::size_t count) { return first_elements(x, count); });
});

}  // namespace

void bind_array(nb::module_& module) {
  nb::class_<ArrayObject> array(module, "Tensor", nb::is_weak_referenceable(), nb::type_slots(array_slots()));
  bind_properties(array);
  module.def("borrowed", [](Queue& queue, const RawView& view, aw::NumberType type, bool writable,
                            nb::object owner, bool knows_stream) {
    std::shared_ptr<void> kept = shared_owner(std::move(owner));
    return run(queue, [&](aw::Stream& stream) {
      Tensor tensor(stream, view, type, writable, std::move(kept));
      if (!knows_stream) keep_owner_until_idle(tensor);
      return tensor;
    });
  });
  module.def("upload_array", [](nb::object stream, nb::handle elements, aw::NumberType type) {
    const HostBuffer host(elements, PyBUF_C_CONTIGUOUS);
    const aw::Shape shape = shape_of(host.shape, host.ndim);
    const OnStream call(std::move(stream));
    return aw::np::upload_raw(call.stream(), host.buf, shape, type);
  });
  module.def("return_finished_loans", return_finished_loans, nb::call_guard<WithoutGil>());
  bind_indexing(module);
}

}  // namespace binding
