// `np::linalg`, as the module `_core.np.linalg`. Results of several parts become tuples.

#include <nanobind/stl/variant.h>

#include "../binding.hpp"
#include "../tensors.hpp"
#include "anywarp/tensor/linalg.hpp"

namespace binding {
namespace {

namespace linalg = aw::np::linalg;

void bind_factorisations(Functions& module) {
  using aw::Tensor;
  module.def("solve", &linalg::solve);
  module.def("inv", &linalg::inv);
  module.def(
      "solve_triangular",
      [](const Tensor& a, const Tensor& b, bool lower, bool unit_diagonal) {
        return linalg::solve_triangular(a, b, {lower, unit_diagonal});
      },
      "a"_a, "b"_a, "lower"_a, "unit_diagonal"_a);
  module.def("tensorsolve", &linalg::tensorsolve, "a"_a, "b"_a, "axes"_a);
  module.def("tensorinv", &linalg::tensorinv, "a"_a, "ind"_a);
  module.def("cholesky", &linalg::cholesky, "a"_a, "upper"_a);
  module.def("det", &linalg::det);
  module.def("slogdet", [](const Tensor& a) {
    const auto [sign, logarithm] = linalg::slogdet(a);
    return std::pair(sign, logarithm);
  });

  nb::enum_<linalg::QrMode>(module, "QrMode")
      .value("reduced", linalg::QrMode::reduced)
      .value("complete", linalg::QrMode::complete)
      .value("r", linalg::QrMode::r)
      .value("raw", linalg::QrMode::raw);
  module.def(
      "qr",
      [](const Tensor& a, linalg::QrMode mode) {
        const auto [q, r] = linalg::qr(a, mode);
        return mode == linalg::QrMode::r ? std::vector{r} : std::vector{q, r};
      },
      "a"_a, "mode"_a);
}

void bind_spectra(Functions& module) {
  using aw::Tensor;
  module.def("eig", [](const Tensor& a) {
    const auto [values, vectors] = linalg::eig(a);
    return std::pair(values, vectors);
  });
  module.def("eigvals", &linalg::eigvals);
  module.def(
      "eigh",
      [](const Tensor& a, bool upper) {
        const auto [values, vectors] = linalg::eigh(a, upper);
        return std::pair(values, vectors);
      },
      "a"_a, "upper"_a);
  module.def("eigvalsh", &linalg::eigvalsh, "a"_a, "upper"_a);
  module.def(
      "svd",
      [](const Tensor& a, bool full_matrices) {
        const auto [u, s, vh] = linalg::svd(a, full_matrices);
        return std::tuple(u, s, vh);
      },
      "a"_a, "full_matrices"_a);
  module.def("svdvals", &linalg::svdvals);
  module.def("pinv", &linalg::pinv, "a"_a, "rtol"_a.none());
  module.def("matrix_rank", &linalg::matrix_rank, "a"_a, "rtol"_a.none(), "tol"_a.none());
  module.def(
      "lstsq",
      [](const Tensor& a, const Tensor& b, std::optional<double> rtol) {
        const auto [x, residuals, rank, s] = linalg::lstsq(a, b, rtol);
        return std::tuple(x, residuals, rank, s);
      },
      "a"_a, "b"_a, "rtol"_a.none());
}

using NumberOrName = std::variant<double, std::string>;

linalg::NormOrder norm_order(const NumberOrName& order) {
  if (const double* power = std::get_if<double>(&order)) return *power;
  const auto& name = std::get<std::string>(order);
  if (name == "fro" || name == "f") return linalg::NamedOrder::frobenius;
  if (name == "nuc") return linalg::NamedOrder::nuclear;
  throw nb::value_error(("expected a number, 'fro' or 'nuc' as the order, but got '" + name + "'").c_str());
}

void bind_norms(Functions& module) {
  using aw::Tensor;
  module.def("vector_norm", &linalg::vector_norm, "x"_a, "ord"_a, "axis"_a.none(), "keepdims"_a);
  module.def(
      "matrix_norm",
      [](const Tensor& x, const NumberOrName& order, bool keepdims) {
        return linalg::matrix_norm(x, norm_order(order), keepdims);
      },
      "x"_a, "ord"_a, "keepdims"_a);
  module.def(
      "norm",
      [](const Tensor& x, const std::optional<NumberOrName>& order, const aw::np::Axes& axes, bool keepdims) {
        return linalg::norm(x, order ? std::optional(norm_order(*order)) : std::nullopt, axes, keepdims);
      },
      "x"_a, "ord"_a.none(), "axis"_a.none(), "keepdims"_a);
  module.def(
      "cond", [](const Tensor& a, const NumberOrName& order) { return linalg::cond(a, norm_order(order)); },
      "a"_a, "p"_a);
}

const TensorFunctions linear_algebra([](Functions& parent) {
  Functions module = parent.submodule("linalg");
  bind_factorisations(module);
  bind_spectra(module);
  bind_norms(module);
  module.def("matrix_power", &linalg::matrix_power, "a"_a, "n"_a);
  module.def("multi_dot", &linalg::multi_dot);
  module.def("cross", &linalg::cross, "a"_a, "b"_a, "axis"_a);
  module.def("outer", &linalg::outer);
  module.def("diagonal", &linalg::diagonal, "x"_a, "offset"_a);
  module.def("trace", &linalg::trace, "x"_a, "offset"_a, "dtype"_a.none());
});

}  // namespace
}  // namespace binding
