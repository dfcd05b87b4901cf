// The everyday numerical functions of tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/numerics.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

using MaybeArg = std::optional<aw::TensorArg>;

const TensorFunctions numerics([](Functions& module) {
  using aw::Tensor;
  using aw::TensorArg;
  module.def(
      "diff",
      [](const Tensor& a, const std::optional<Tensor>& prepend, const std::optional<Tensor>& append, int n,
         int axis) { return aw::np::diff(a, n, axis, prepend, append); },
      "a"_a, "prepend"_a.none(), "append"_a.none(), "n"_a, "axis"_a);
  module.def("gradient", &aw::np::gradient, "f"_a, "spacings"_a, "axis"_a.none(), "edge_order"_a);
  module.def("trapezoid", &aw::np::trapezoid, "y"_a, "x"_a.none(), "dx"_a, "axis"_a);
  module.def("unwrap", &aw::np::unwrap, "p"_a, "discont"_a.none(), "axis"_a, "period"_a);

  module.def(
      "interp",
      [](const Tensor& x, const Tensor& xp, const Tensor& fp, const MaybeArg& left, const MaybeArg& right,
         std::optional<double> period) { return aw::np::interp(x, xp, fp, {left, right, period}); },
      "x"_a, "xp"_a, "fp"_a, "left"_a.none(), "right"_a.none(), "period"_a.none());
  nb::enum_<aw::np::ConvolveMode>(module, "ConvolveMode")
      .value("full", aw::np::ConvolveMode::full)
      .value("same", aw::np::ConvolveMode::same)
      .value("valid", aw::np::ConvolveMode::valid);
  module.def("convolve", &aw::np::convolve, "a"_a, "v"_a, "mode"_a);
  module.def("correlate", &aw::np::correlate, "a"_a, "v"_a, "mode"_a);
  nb::enum_<aw::np::Window>(module, "Window")
      .value("bartlett", aw::np::Window::bartlett)
      .value("blackman", aw::np::Window::blackman)
      .value("hamming", aw::np::Window::hamming)
      .value("hanning", aw::np::Window::hanning);
  module.def("window", &aw::np::window);

  module.def("round", &aw::np::round, "a"_a, "decimals"_a);
  module.def("sinc", &aw::np::sinc, "x"_a);
  module.def("angle", &aw::np::angle, "z"_a, "deg"_a);
  module.def("isposinf", &aw::np::isposinf, "x"_a);
  module.def("isneginf", &aw::np::isneginf, "x"_a);
  module.def("iscomplex", &aw::np::iscomplex, "x"_a);
  module.def("isreal", &aw::np::isreal, "x"_a);
  module.def("nan_to_num", &aw::np::nan_to_num, "x"_a, "nan"_a, "posinf"_a.none(), "neginf"_a.none());

  module.def(
      "isclose",
      [](const Tensor& a, const TensorArg& b, const TensorArg& rtol, const TensorArg& atol, bool equal_nan) {
        return aw::np::isclose(a, b, {rtol, atol, equal_nan});
      },
      "a"_a, "b"_a, "rtol"_a, "atol"_a, "equal_nan"_a);
  module.def(
      "allclose",
      [](const Tensor& a, const TensorArg& b, const TensorArg& rtol, const TensorArg& atol, bool equal_nan) {
        return aw::np::allclose(a, b, {rtol, atol, equal_nan});
      },
      "a"_a, "b"_a, "rtol"_a, "atol"_a, "equal_nan"_a);
  module.def("array_equal", &aw::np::array_equal, "a1"_a, "a2"_a, "equal_nan"_a);
});

}  // namespace
}  // namespace binding
