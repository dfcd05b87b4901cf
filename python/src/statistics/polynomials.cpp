// Polynomials as tensors of coefficients.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/polynomials.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

const TensorFunctions polynomials([](Functions& module) {
  module.def("polyval", &aw::np::polyval, "p"_a, "x"_a);
  module.def("polyadd", &aw::np::polyadd, "a1"_a, "a2"_a);
  module.def("polysub", &aw::np::polysub, "a1"_a, "a2"_a);
  module.def("polyder", &aw::np::polyder, "p"_a, "m"_a);
  module.def("polyint", &aw::np::polyint, "p"_a, "m"_a);
  module.def("roots", &aw::np::roots, "p"_a);
  module.def(
      "polyfit",
      [](const aw::Tensor& x, const aw::Tensor& y, const std::optional<aw::Tensor>& w, std::size_t deg,
         std::optional<double> rcond) { return aw::np::polyfit(x, y, deg, w, rcond).x; },
      "x"_a, "y"_a, "w"_a.none(), "deg"_a, "rcond"_a.none());
});

}  // namespace
}  // namespace binding
