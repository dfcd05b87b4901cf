// New tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/creation.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

const TensorFunctions creation([](Functions& module) {
  namespace np = aw::np;
  using aw::Stream;
  using aw::Tensor;
  using aw::TensorArg;
  using MaybeType = std::optional<aw::NumberType>;

  module.def("arange",
             nb::overload_cast<Stream&, const TensorArg&, const TensorArg&, const TensorArg&, MaybeType>(
                 &np::arange),
             "stream"_a, "start"_a, "stop"_a, "step"_a, "dtype"_a.none());
  nb::class_<np::SpacingOptions>(module, "SpacingOptions")
      .def(nb::init<bool, MaybeType, int>(), "endpoint"_a, "dtype"_a.none(), "axis"_a);
  module.def("linspace", &np::linspace);
  module.def("linspace_step", &np::linspace_step);
  module.def("logspace", &np::logspace);
  module.def("geomspace", &np::geomspace);

  module.def("eye", &np::eye);
  module.def("tri", &np::tri);
  module.def("tril", &np::tril, "x"_a, "k"_a);
  module.def("triu", &np::triu, "x"_a, "k"_a);
  module.def("diag", &np::diag, "x"_a, "k"_a);
  module.def("vander", &np::vander, "x"_a, "columns"_a, "increasing"_a);
  module.def("tril_indices", &np::tril_indices);
  module.def("triu_indices", &np::triu_indices);

  module.def(
      "meshgrid",
      [](const std::vector<Tensor>& coordinates, bool cartesian, bool sparse, bool copy) {
        return np::meshgrid(coordinates, {cartesian, sparse, copy});
      },
      "coordinates"_a, "cartesian"_a, "sparse"_a, "copy"_a);
  module.def("indices", &np::indices);
  module.def("sparse_indices", &np::sparse_indices);
  module.def("outer_index", &np::outer_index);
});

}  // namespace
}  // namespace binding
