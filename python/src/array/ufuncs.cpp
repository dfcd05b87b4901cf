// The operators of `Array`, and ufuncs of Arrays and numbers. Any other operand takes the way through Python.

#include <nanobind/stl/string_view.h>

#include "slots.hpp"

namespace binding {
namespace {

using aw::TensorArg;
using aw::Ufunc;

nb::object apply_ufunc(Ufunc ufunc, std::span<const TensorArg> operands) {
  aw::Tensor result = [&] {
    const OnStream call(std::ranges::find_if(operands, &TensorArg::tensor)->tensor()->device(),
                        Release::if_it_blocks);
    return aw::Tensor::apply(ufunc, operands);
  }();
  return new_result(std::move(result));
}

/// Null unless the operands are as many as it takes, and are Arrays and numbers, with an Array among them.
nb::object apply_if_plain(Ufunc ufunc, const nb::args& given) {
  std::array<TensorArg, 3> all{0, 0, 0};
  if (given.size() != arity_of(ufunc)) return {};
  const std::span operands = std::span(all).first(given.size());
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::optional<TensorArg> operand = operand_in(given[i]);
    if (!operand) return {};
    operands[i] = *operand;
  }
  return std::ranges::any_of(operands, &TensorArg::tensor) ? apply_ufunc(ufunc, operands) : nb::object();
}

enum class Form : std::uint8_t { plain, reflected, in_place };

nb::object operate(Ufunc ufunc, Form form, nb::handle self, nb::handle other) {
  const aw::Tensor& tensor = nb::inst_ptr<ArrayObject>(self)->tensor;
  const std::optional<TensorArg> operand = operand_in(other);
  if (!operand)
    return call_python(self.attr("_operate"), name_of(ufunc), other, form == Form::reflected,
                       form == Form::in_place);
  std::array both{TensorArg(tensor, {}), *operand};
  if (form == Form::reflected) std::swap(both[0], both[1]);
  if (ufunc == Ufunc::power && form != Form::reflected)
    ufunc = ufunc_for_exponent(tensor.type(), *operand).value_or(ufunc);
  const std::span operands = std::span(both).first(arity_of(ufunc));
  if (form != Form::in_place) return apply_ufunc(ufunc, operands);
  {
    const OnStream call(tensor.device(), Release::if_it_blocks);
    apply_into(ufunc, operands, tensor);
  }
  return nb::borrow(self);
}

template <Ufunc Which>
PyObject* binary_slot(PyObject* left, PyObject* right) {
  const bool is_plain = tensor_in(left) != nullptr;
  if (!is_plain && tensor_in(right) == nullptr) Py_RETURN_NOTIMPLEMENTED;
  return in_slot([&] {
    return is_plain ? operate(Which, Form::plain, left, right) : operate(Which, Form::reflected, right, left);
  });
}

template <Ufunc Which>
PyObject* in_place_slot(PyObject* self, PyObject* other) {
  if (tensor_in(self) == nullptr) Py_RETURN_NOTIMPLEMENTED;
  return in_slot([&] { return operate(Which, Form::in_place, self, other); });
}

template <auto Slot>
PyObject* power_slot(PyObject* base, PyObject* exponent, PyObject* modulus) {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return Slot(base, exponent);
}

template <Ufunc Which>
PyObject* unary_slot(PyObject* self) {
  return in_slot([&] {
    return apply_ufunc(Which,
                       std::array{TensorArg(nb::cast<const ArrayObject&>(nb::handle(self)).tensor, {})});
  });
}

PyObject* comparison_slot(PyObject* self, PyObject* other, int relation) {
  // In the order of Python's numbers for them.
  constexpr std::array ufuncs{Ufunc::less,      Ufunc::less_equal, Ufunc::equal,
                              Ufunc::not_equal, Ufunc::greater,    Ufunc::greater_equal};
  if (tensor_in(self) == nullptr) Py_RETURN_NOTIMPLEMENTED;
  return in_slot([&] { return operate(ufuncs[relation], Form::plain, self, other); });
}

struct UfuncObject {
  /// Nothing for one with two results.
  std::optional<Ufunc> ufunc;
};

}  // namespace

const PyType_Slot* array_slots() {
  const auto slot = [](int number, auto* function) {
    return PyType_Slot{number, reinterpret_cast<void*>(function)};
  };
  static const std::array slots{
      slot(Py_nb_add, binary_slot<Ufunc::add>),
      slot(Py_nb_inplace_add, in_place_slot<Ufunc::add>),
      slot(Py_nb_subtract, binary_slot<Ufunc::subtract>),
      slot(Py_nb_inplace_subtract, in_place_slot<Ufunc::subtract>),
      slot(Py_nb_multiply, binary_slot<Ufunc::multiply>),
      slot(Py_nb_inplace_multiply, in_place_slot<Ufunc::multiply>),
      slot(Py_nb_true_divide, binary_slot<Ufunc::divide>),
      slot(Py_nb_inplace_true_divide, in_place_slot<Ufunc::divide>),
      slot(Py_nb_floor_divide, binary_slot<Ufunc::floor_divide>),
      slot(Py_nb_inplace_floor_divide, in_place_slot<Ufunc::floor_divide>),
      slot(Py_nb_remainder, binary_slot<Ufunc::remainder>),
      slot(Py_nb_inplace_remainder, in_place_slot<Ufunc::remainder>),
      slot(Py_nb_and, binary_slot<Ufunc::bitwise_and>),
      slot(Py_nb_inplace_and, in_place_slot<Ufunc::bitwise_and>),
      slot(Py_nb_or, binary_slot<Ufunc::bitwise_or>),
      slot(Py_nb_inplace_or, in_place_slot<Ufunc::bitwise_or>),
      slot(Py_nb_xor, binary_slot<Ufunc::bitwise_xor>),
      slot(Py_nb_inplace_xor, in_place_slot<Ufunc::bitwise_xor>),
      slot(Py_nb_lshift, binary_slot<Ufunc::left_shift>),
      slot(Py_nb_inplace_lshift, in_place_slot<Ufunc::left_shift>),
      slot(Py_nb_rshift, binary_slot<Ufunc::right_shift>),
      slot(Py_nb_inplace_rshift, in_place_slot<Ufunc::right_shift>),
      slot(Py_nb_power, power_slot<binary_slot<Ufunc::power>>),
      slot(Py_nb_inplace_power, power_slot<in_place_slot<Ufunc::power>>),
      slot(Py_nb_negative, unary_slot<Ufunc::negative>),
      slot(Py_nb_positive, unary_slot<Ufunc::positive>),
      slot(Py_nb_absolute, unary_slot<Ufunc::absolute>),
      slot(Py_nb_invert, unary_slot<Ufunc::invert>),
      slot(Py_tp_richcompare, comparison_slot),
      slot(Py_mp_subscript, get_item_slot),
      slot(Py_mp_ass_subscript, set_item_slot),
      PyType_Slot{},
  };
  return slots.data();
}

void bind_ufuncs(nb::module_& module) {
  // NumPy's and SciPy's ufuncs that Python has looked up, with ours for each.
  const nb::handle known = nb::dict().release();
  module.attr("known_ufuncs") = known;
  nb::borrow<nb::class_<ArrayObject>>(nb::type<ArrayObject>())
      .def(
          "__array_ufunc__",
          [known](nb::handle self, nb::handle ufunc, const nb::str& method, const nb::args& operands,
                  const nb::kwargs& options) {
            PyObject* ours = options.empty() && std::string_view(method.c_str()) == "__call__"
                                 ? PyDict_GetItem(known.ptr(), ufunc.ptr())
                                 : nullptr;
            const std::optional<Ufunc> part =
                ours != nullptr ? nb::inst_ptr<UfuncObject>(ours)->ufunc : std::nullopt;
            const nb::object result = part ? apply_if_plain(*part, operands) : nb::object();
            return result ? result : call_python(self.attr("_call_ufunc"), ufunc, method, operands, options);
          },
          nb::sig("def __array_ufunc__(self, ufunc: typing.Any, method: str, *inputs: typing.Any, **options: "
                  "typing.Any) -> typing.Any"));
  nb::class_<UfuncObject>(module, "UfuncBase")
      .def(nb::init<>())
      .def(nb::init<Ufunc>())
      .def(
          "__call__",
          [](nb::pointer_and_handle<UfuncObject> self, const nb::args& operands, const nb::kwargs& options) {
            const nb::object result =
                self.p->ufunc && options.empty() ? apply_if_plain(*self.p->ufunc, operands) : nb::object();
            return result ? result : call_python(self.h.attr("_call"), operands, options);
          },
          nb::sig("def __call__(self, *operands: typing.Any, **options: typing.Any) -> typing.Any"));
  module.def("arity", aw::arity_of);
  module.def(
      "apply",
      [](Ufunc ufunc, const std::vector<TensorArg>& operands) { return aw::Tensor::apply(ufunc, operands); },
      on_stream());
  module.def(
      "apply_into",
      [](Ufunc ufunc, const std::vector<TensorArg>& operands, const aw::Tensor& out) {
        apply_into(ufunc, operands, out);
      },
      on_stream());
}

}  // namespace binding
