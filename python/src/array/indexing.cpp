// Python's keys as indices of tensors.

#include "slots.hpp"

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

nb::object get_item(nb::handle self, nb::handle given) {
  const Tensor& tensor = nb::cast<const ArrayObject&>(self).tensor;
  if (PySlice_Check(given.ptr())) return new_array(tensor(slice_in(given)));
  const Key key(self, tensor, given);
  if (key.is_basic && !key.is_element) return new_array(tensor.get(key.parts));
  Tensor part = [&] {
    const OnStream call(tensor.device(), key.is_basic ? Release::if_it_blocks : Release::at_once);
    return key.is_basic ? aw::np::copy(tensor.get(key.parts)) : tensor.get(key.parts);
  }();
  return new_result(std::move(part));
}

void set_item(nb::handle self, nb::handle given, nb::handle value) {
  const Tensor& tensor = nb::cast<const ArrayObject&>(self).tensor;
  const Key key(self, tensor, given);
  std::optional<aw::TensorArg> operand = operand_in(value);
  nb::object converted;
  // Python's own numbers are refused where NumPy's conversion to an integer or a real number refuses them.
  const bool is_lowered = operand && operand->type().weak && !aw::can_cast(operand->type(), tensor.type());
  if (!operand || is_lowered) operand = operand_in(converted = call_python(self.attr("_as_value"), value));
  if (const Tensor* source = operand.value().tensor();
      source != nullptr && key.is_element && source->rank() > 0)
    throw nb::value_error(
        ("an element takes one number, but got shape " + to_string(source->shape())).c_str());
  const OnStream call(tensor.device(), key.is_basic ? Release::if_it_blocks : Release::at_once);
  tensor.set(key.parts, *operand);
}

}  // namespace

PyObject* get_item_slot(PyObject* self, PyObject* key) {
  return in_slot([&] { return get_item(self, key); });
}

int set_item_slot(PyObject* self, PyObject* key, PyObject* value) {
  const nb::object done = nb::steal(in_slot([&] {
    if (value == nullptr)
      throw nb::value_error("an array's elements cannot be deleted: `delete` gives a copy without them");
    set_item(self, key, value);
    return nb::none();
  }));
  return done ? 0 : -1;
}

void bind_indexing(nb::module_& module) {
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
