// The operators of `Array`, and ufuncs of Arrays and numbers. Any other operand takes the way through Python.

#include <nanobind/stl/string_view.h>

#include "tensors.hpp"

namespace binding {
namespace {

using aw::TensorArg;
using aw::Ufunc;

nb::object apply_ufunc(Ufunc ufunc, std::span<const TensorArg> operands) {
  aw::Tensor result = [&] {
    const OnStream call(std::ranges::find_if(operands, &TensorArg::tensor)->tensor()->device());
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

nb::object operate(Ufunc ufunc, Form form, nb::pointer_and_handle<ArrayObject> self, nb::handle other) {
  const aw::Tensor& tensor = self.p->tensor;
  const std::optional<TensorArg> operand = operand_in(other);
  if (!operand)
    return call_python(self.h.attr("_operate"), name_of(ufunc), other, form == Form::reflected,
                       form == Form::in_place);
  std::array both{TensorArg(tensor, {}), *operand};
  if (form == Form::reflected) std::swap(both[0], both[1]);
  if (ufunc == Ufunc::power && form != Form::reflected)
    ufunc = ufunc_for_exponent(tensor.type(), *operand).value_or(ufunc);
  const std::span operands = std::span(both).first(arity_of(ufunc));
  if (form != Form::in_place) return apply_ufunc(ufunc, operands);
  {
    const OnStream call(tensor.device());
    apply_into(ufunc, operands, tensor);
  }
  return nb::borrow(self.h);
}

struct UfuncObject {
  /// Nothing for one with two results.
  std::optional<Ufunc> ufunc;
};

}  // namespace

void bind_operators(nb::class_<ArrayObject>& array) {
  using Self = nb::pointer_and_handle<ArrayObject>;
  using Named = std::pair<std::string, Ufunc>;
  const auto define = [&](const std::string& name, Ufunc ufunc, Form form) {
    const std::string method = "__" + name + "__";
    const std::string signature = "def " + method + "(self, other: typing.Any, /) -> typing.Any";
    array.def(
        method.c_str(), [=](Self self, nb::handle other) { return operate(ufunc, form, self, other); },
        nb::arg().none(), nb::sig(signature.c_str()));
  };
  for (const auto& [name, ufunc] : {Named{"add", Ufunc::add},
                                    {"sub", Ufunc::subtract},
                                    {"mul", Ufunc::multiply},
                                    {"truediv", Ufunc::divide},
                                    {"floordiv", Ufunc::floor_divide},
                                    {"mod", Ufunc::remainder},
                                    {"pow", Ufunc::power},
                                    {"and", Ufunc::bitwise_and},
                                    {"or", Ufunc::bitwise_or},
                                    {"xor", Ufunc::bitwise_xor},
                                    {"lshift", Ufunc::left_shift},
                                    {"rshift", Ufunc::right_shift}}) {
    define(name, ufunc, Form::plain);
    define("r" + name, ufunc, Form::reflected);
    define("i" + name, ufunc, Form::in_place);
  }
  for (const auto& [name, ufunc] : {Named{"eq", Ufunc::equal},
                                    {"ne", Ufunc::not_equal},
                                    {"lt", Ufunc::less},
                                    {"le", Ufunc::less_equal},
                                    {"gt", Ufunc::greater},
                                    {"ge", Ufunc::greater_equal}})
    define(name, ufunc, Form::plain);
  for (const auto& [name, ufunc] : {Named{"__neg__", Ufunc::negative},
                                    {"__pos__", Ufunc::positive},
                                    {"__abs__", Ufunc::absolute},
                                    {"__invert__", Ufunc::invert}}) {
    array.def(name.c_str(), [unary = ufunc](const ArrayObject& self) -> nb::typed<nb::object, nb::any> {
      return apply_ufunc(unary, std::array{TensorArg(self.tensor, {})});
    });
  }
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
            PyObject* ours = options.size() == 0 && std::string_view(method.c_str()) == "__call__"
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
      .def(nb::init<std::optional<Ufunc>>(), "ufunc"_a.none())
      .def(
          "__call__",
          [](nb::pointer_and_handle<UfuncObject> self, const nb::args& operands, const nb::kwargs& options) {
            const nb::object result = self.p->ufunc && options.size() == 0
                                          ? apply_if_plain(*self.p->ufunc, operands)
                                          : nb::object();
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
