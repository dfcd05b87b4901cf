// The properties, views and indexing of `Array`, and the ways to its memory.

#include "../memory.hpp"
#include "../tensors.hpp"

namespace binding {
namespace {

using aw::Tensor;

std::int64_t position_in(nb::handle integer, PyObject* if_too_large) {
  const Py_ssize_t position = PyNumber_AsSsize_t(integer.ptr(), if_too_large);
  if (position == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return position;
}

aw::Slice slice_in(nb::handle slice) {
  const auto* parts = reinterpret_cast<const PySliceObject*>(slice.ptr());
  const auto bound = [](PyObject* given) {
    return given == Py_None ? std::nullopt : std::optional(position_in(given, nullptr));
  };
  return {bound(parts->start), bound(parts->stop), bound(parts->step).value_or(1)};
}

/// Python's key, as an index.
struct Key {
  Key(nb::handle array, const Tensor& tensor, nb::handle key) {
    const nb::tuple given = PyTuple_Check(key.ptr()) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
    parts.reserve(given.size());
    for (const nb::handle part : given) append(array, part);
    const auto is_single = [](const aw::Index& part) {
      const Tensor* indices = std::get_if<Tensor>(&part);
      return indices != nullptr ? indices->rank() == 0 && indices->type().is_integer()
                                : std::holds_alternative<std::int64_t>(part);
    };
    is_element = parts.size() == tensor.rank() && std::ranges::all_of(parts, is_single);
    // An integer on the device gives a view, as NumPy's integers do, so it must come to the host.
    for (std::size_t i = 0; i < parts.size() && !is_element; ++i) {
      if (std::holds_alternative<Tensor>(parts[i]) && is_single(parts[i]))
        parts[i] = position_in(given[i], PyExc_IndexError);
    }
    is_basic = std::ranges::none_of(
        parts, [](const aw::Index& part) { return std::holds_alternative<Tensor>(part); });
  }

  void append(nb::handle array, nb::handle part) {
    if (PySlice_Check(part.ptr())) return void(parts.emplace_back(slice_in(part)));
    if (PyLong_CheckExact(part.ptr())) return void(parts.emplace_back(position_in(part, PyExc_IndexError)));
    if (part.is_none()) return void(parts.emplace_back(aw::newaxis));
    if (part.is(Py_Ellipsis)) return void(parts.emplace_back(aw::ellipsis));
    if (const Tensor* indices = tensor_in(part)) return void(parts.emplace_back(*indices));
    append(array, call_python(array.attr("_as_index"), part));
  }

  std::vector<aw::Index> parts;
  bool is_element = false;
  bool is_basic = true;
};

nb::object get_item(nb::pointer_and_handle<ArrayObject> self, nb::handle given) {
  const Tensor& tensor = self.p->tensor;
  const Key key(self.h, tensor, given);
  if (key.is_basic && !key.is_element) return new_array(tensor.get(key.parts));
  Tensor part = [&] {
    const OnStream call(tensor.device());
    return key.is_basic ? aw::np::copy(tensor.get(key.parts)) : tensor.get(key.parts);
  }();
  return new_result(std::move(part));
}

void set_item(nb::pointer_and_handle<ArrayObject> self, nb::handle given, nb::handle value) {
  const Tensor& tensor = self.p->tensor;
  const Key key(self.h, tensor, given);
  std::optional<aw::TensorArg> operand = operand_in(value);
  nb::object converted;
  // Python's own numbers are refused where NumPy's conversion to an integer or a real number refuses them.
  const bool is_lowered = operand && operand->type().weak && !aw::can_cast(operand->type(), tensor.type());
  if (!operand || is_lowered) operand = operand_in(converted = call_python(self.h.attr("_as_value"), value));
  if (const Tensor* source = operand.value().tensor();
      source != nullptr && key.is_element && source->rank() > 0)
    throw nb::value_error(
        ("an element takes one number, but got shape " + to_string(source->shape())).c_str());
  const OnStream call(tensor.device());
  tensor.set(key.parts, *operand);
}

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
      .def("_relaid",
           [](const ArrayObject& self, const Integers& shape, const Integers& strides, std::int64_t offset,
              aw::NumberType type) {
             TensorLayout layout{shape_of(shape.data(), shape.size()), {}, offset};
             std::ranges::copy(strides, layout.strides.begin());
             return Tensor(self.tensor.storage(), layout, type, self.tensor.is_writable());
           })
      .def("__getitem__", get_item, "key"_a.none(),
           nb::sig("def __getitem__(self, key: typing.Any, /) -> typing.Any"))
      .def("__setitem__", set_item, "key"_a.none(), "value"_a.none(),
           nb::sig("def __setitem__(self, key: typing.Any, value: typing.Any, /) -> None"));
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
      [](const Tensor& x, const np::Axes& axes, MaybeType type, bool keepdims) {
        return np::mean(x, axes, {keepdims, type});
      },
      "x"_a, "axis"_a.none(), "dtype"_a.none(), "keepdims"_a);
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
  nb::class_<ArrayObject> array(module, "Tensor", nb::is_weak_referenceable(),
                                nb::type_slots(operator_slots()));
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
  module.def(
      "apply_at",
      [](aw::Ufunc ufunc, nb::pointer_and_handle<ArrayObject> self, nb::handle given,
         const aw::TensorArg& values) {
        const Key key(self.h, self.p->tensor, given);
        const OnStream call(self.p->tensor.device());
        aw::np::apply_at(ufunc, self.p->tensor, key.parts, values);
      },
      "ufunc"_a, "x"_a, "key"_a.none(), "values"_a);
}

}  // namespace binding
