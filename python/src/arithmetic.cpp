// Arithmetic on untyped values.

#include <nanobind/stl/array.h>

#include <anywarp/detail/numerics.hpp>

#include "binding.hpp"

namespace binding {
namespace {

using Scalar = aw::Value<aw::Dynamic>;
using NodePair = std::array<Node, 2>;

/// A function of complex numbers, as one of their real and imaginary parts.
template <class... Operands>
auto on_parts(TracedComplex (*function)(const Operands&...)) {
  return [function](const std::conditional_t<true, NodePair, Operands>&... parts) {
    const TracedComplex result = function(Operands{Scalar(parts[0]), Scalar(parts[1])}...);
    return NodePair{result.real.node(), result.imag.node()};
  };
}

void bind_numerics(nb::module_& module) {
  module.def("float_remainder", float_remainder);
  module.def("common_logarithm", common_logarithm);
  module.def("hypotenuse", hypotenuse);
  module.def("floor_divmod", [](Node x, Node y) {
    const auto [quotient, remainder] = floor_divmod(Scalar(x), Scalar(y));
    return NodePair{quotient.node(), remainder.node()};
  });
  module.def("integer_power",
             [](Node base, Node exponent) { return integer_power(Scalar(base), Scalar(exponent)).node(); });
  module.def("complex_divide", on_parts(complex_divide));
  module.def("complex_reciprocal", on_parts(complex_reciprocal));
  module.def("complex_sqrt", on_parts(complex_sqrt));
  module.def("complex_exp", on_parts(complex_exp));
  module.def("complex_power", on_parts(complex_power));
  module.def("convert_bits", convert_bits);
}

}  // namespace

void bind_arithmetic(nb::module_& module) {
  nb::enum_<Op> ops(module, "Op");
#define ANYWARP_OP(name) {#name, Op::name}
  for (const auto& [name, op] :
       std::initializer_list<std::pair<const char*, Op>>{ANYWARP_OP(add),
                                                         ANYWARP_OP(subtract),
                                                         ANYWARP_OP(multiply),
                                                         ANYWARP_OP(divide),
                                                         ANYWARP_OP(remainder),
                                                         ANYWARP_OP(minimum),
                                                         ANYWARP_OP(maximum),
                                                         ANYWARP_OP(bit_and),
                                                         ANYWARP_OP(bit_or),
                                                         ANYWARP_OP(bit_xor),
                                                         ANYWARP_OP(shift_left),
                                                         ANYWARP_OP(shift_right),
                                                         ANYWARP_OP(equal),
                                                         ANYWARP_OP(not_equal),
                                                         ANYWARP_OP(less),
                                                         ANYWARP_OP(less_equal),
                                                         ANYWARP_OP(negate),
                                                         ANYWARP_OP(bit_not),
                                                         ANYWARP_OP(abs),
                                                         ANYWARP_OP(popcount),
                                                         ANYWARP_OP(floor),
                                                         ANYWARP_OP(ceil),
                                                         ANYWARP_OP(trunc),
                                                         ANYWARP_OP(rint),
                                                         ANYWARP_OP(sqrt),
                                                         ANYWARP_OP(exp),
                                                         ANYWARP_OP(exp2),
                                                         ANYWARP_OP(log),
                                                         ANYWARP_OP(log2),
                                                         ANYWARP_OP(pow),
                                                         ANYWARP_OP(sin),
                                                         ANYWARP_OP(cos),
                                                         ANYWARP_OP(tan),
                                                         ANYWARP_OP(asin),
                                                         ANYWARP_OP(acos),
                                                         ANYWARP_OP(atan2),
                                                         ANYWARP_OP(tanh),
                                                         ANYWARP_OP(atomic_add),
                                                         ANYWARP_OP(atomic_min),
                                                         ANYWARP_OP(atomic_max),
                                                         ANYWARP_OP(atomic_exchange),
                                                         ANYWARP_OP(atomic_compare_exchange)})
    ops.value(name, op);
#undef ANYWARP_OP
  const nb::class_<Node> node(module, "Node");
  module.def("literal", [](DType type, std::uint64_t bits) { return convert(literal(type, bits), type); });
  module.def("convert", convert);
  module.def("reinterpret", reinterpret);
  module.def("unary", nb::overload_cast<Op, Node>(aw::detail::apply));
  module.def("binary", nb::overload_cast<Op, Node, Node>(aw::detail::apply));
  module.def("logical_not", logical_not);
  module.def("choose", nb::overload_cast<Node, Node, Node>(choose));
  module.def("multiply_add", multiply_add);
  bind_numerics(module);
}

}  // namespace binding
