#include "../binding.hpp"
#include "../tensors.hpp"
#include "anywarp/tensor/products.hpp"

namespace binding {
namespace {

const TensorFunctions contractions([](Functions& module) {
  using aw::Tensor;
  using AxisList = const std::vector<int>&;
  module.def("dot", &aw::np::dot);
  module.def("vdot", &aw::np::vdot);
  module.def("inner", &aw::np::inner);
  module.def("outer", &aw::np::outer);
  module.def("kron", &aw::np::kron);
  module.def("vecdot", &aw::np::vecdot, "a"_a, "b"_a, "axis"_a, "keepdims"_a);
  module.def("matvec", &aw::np::matvec);
  module.def("vecmat", &aw::np::vecmat);
  module.def("tensordot", nb::overload_cast<const Tensor&, const Tensor&, int>(&aw::np::tensordot), "a"_a,
             "b"_a, "count"_a);
  module.def("tensordot",
             nb::overload_cast<const Tensor&, const Tensor&, AxisList, AxisList>(&aw::np::tensordot), "a"_a,
             "b"_a, "axes_of_a"_a, "axes_of_b"_a);
  module.def(
      "cross",
      [](const Tensor& a, const Tensor& b, int axisa, int axisb, int axisc) {
        return aw::np::cross(a, b, {axisa, axisb, axisc});
      },
      "a"_a, "b"_a, "axisa"_a, "axisb"_a, "axisc"_a);
  module.def("trace", &aw::np::trace, "x"_a, "offset"_a, "axis1"_a, "axis2"_a, "dtype"_a.none());
  module.def(
      "einsum",
      [](const std::vector<Tensor>& operands, const std::string& subscripts) {
        return aw::np::einsum(subscripts, operands);
      },
      "operands"_a, "subscripts"_a);
});

}  // namespace
}  // namespace binding
