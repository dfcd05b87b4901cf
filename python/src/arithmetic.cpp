// NumPy's rules for types, and arithmetic on untyped values.

#include <anywarp/detail/numerics.hpp>
#include <anywarp/tensor/ufunc.hpp>

#include "binding.hpp"
#include "number_type.hpp"

namespace binding {
namespace {

/// The scalars of a traced number.
using NumberNodes = std::vector<Node>;

/// As in NumPy's `resolve_dtypes`, the Python types `int`, `float` and `complex` stand for weak numbers.
aw::OperandType operand_type_from(nb::handle kind) {
  if (kind.is(nb::handle(&PyLong_Type))) return {DType::i64, true};
  if (kind.is(nb::handle(&PyFloat_Type))) return {DType::f64, true};
  if (kind.is(nb::handle(&PyComplex_Type))) return {aw::complex128, true};
  const std::optional<aw::NumberType> type = number_type_from(kind);
  if (!type) throw nb::type_error("expected a type of booleans, integers, floats or complex numbers");
  return {*type};
}

std::vector<aw::OperandType> operand_types_from(const std::vector<nb::handle>& kinds) {
  std::vector<aw::OperandType> types;
  for (const nb::handle kind : kinds) types.push_back(operand_type_from(kind));
  return types;
}

/// In Python, a loop is the types of the inputs, and then that of the result.
std::vector<aw::NumberType> resolve_kinds(aw::Ufunc ufunc, const std::vector<nb::handle>& kinds) {
  const Loop loop = resolve(ufunc, operand_types_from(kinds));
  std::vector<aw::NumberType> types(loop.inputs.begin(), loop.inputs.begin() + kinds.size());
  types.push_back(loop.result);
  return types;
}

NumberNodes compute_on_nodes(aw::Ufunc ufunc, const std::vector<aw::NumberType>& types,
                             const std::vector<NumberNodes>& operands) {
  Loop loop{.result = types.at(arity_of(ufunc))};
  std::vector<Pack> numbers;
  for (std::size_t i = 0; i < arity_of(ufunc); ++i) {
    loop.inputs[i] = types[i];
    numbers.emplace_back(operands.at(i).begin(), operands.at(i).end());
  }
  return nodes_of(compute(ufunc, loop, numbers));
}

void bind_type_rules(nb::module_& module) {
  nb::enum_<aw::Ufunc> ufuncs(module, "Ufunc");
  for (int number = 0; number <= static_cast<int>(aw::Ufunc::where); ++number) {
    const auto ufunc = static_cast<aw::Ufunc>(number);
    ufuncs.value(std::string(name_of(ufunc)).c_str(), ufunc);
  }
  nb::enum_<aw::Casting>(module, "Casting")
      .value("no", aw::Casting::no)
      .value("safe", aw::Casting::safe)
      .value("same_kind", aw::Casting::same_kind)
      .value("unsafe", aw::Casting::unsafe);
  module.def("resolve", resolve_kinds);
  module.def("result_type",
             [](const std::vector<nb::handle>& kinds) { return aw::result_type(operand_types_from(kinds)); });
  module.def("can_cast", [](aw::NumberType from, bool weak, aw::NumberType to, aw::Casting casting) {
    return aw::can_cast({from, weak}, to, casting);
  });
}

}  // namespace

void bind_arithmetic(nb::module_& module) {
  nb::enum_<Op>(module, "Op")
      .value("atomic_add", Op::atomic_add)
      .value("atomic_min", Op::atomic_min)
      .value("atomic_max", Op::atomic_max)
      .value("atomic_exchange", Op::atomic_exchange)
      .value("atomic_compare_exchange", Op::atomic_compare_exchange);
  const nb::class_<Node> node(module, "Node");
  bind_type_rules(module);
  module.def("literal", [](DType type, std::uint64_t bits) { return convert(literal(type, bits), type); });
  module.def("convert", convert);
  module.def("convert_bits", convert_bits);
  module.def("convert_number", [](const NumberNodes& number, aw::NumberType type) {
    return nodes_of(convert_number({number.begin(), number.end()}, type));
  });
  module.def("reinterpret", reinterpret);
  module.def("multiply_add", multiply_add);
  module.def("compute", compute_on_nodes);
}

}  // namespace binding
