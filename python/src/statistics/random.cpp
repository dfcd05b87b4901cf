// The generator of random tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/random.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

using aw::np::Generator;

/// A distribution as a method that takes the stream, the size and the type, and then its parameters.
template <class... Parameters>
void def_distribution(nb::class_<Generator>& generator, const char* name,
                      aw::Tensor (Generator::*draw)(aw::Stream&, std::type_identity_t<const Parameters&>...,
                                                    const aw::np::DrawOptions&)) {
  generator.def(
      name,
      [draw](Generator& self, aw::Stream& stream, std::optional<aw::Shape> size,
             std::optional<aw::NumberType> type,
             const Parameters&... parameters) { return (self.*draw)(stream, parameters..., {size, type}); },
      on_stream());
}

void bind_distributions(nb::class_<Generator>& generator) {
  using aw::Tensor;
  using aw::TensorArg;
  def_distribution<>(generator, "standard_cauchy", &Generator::standard_cauchy);
  for (const auto& [name, draw] : {std::pair{"exponential", &Generator::exponential},
                                   {"rayleigh", &Generator::rayleigh},
                                   {"weibull", &Generator::weibull},
                                   {"pareto", &Generator::pareto},
                                   {"power", &Generator::power},
                                   {"chisquare", &Generator::chisquare},
                                   {"standard_t", &Generator::standard_t},
                                   {"poisson", &Generator::poisson},
                                   {"geometric", &Generator::geometric}})
    def_distribution<TensorArg>(generator, name, draw);
  for (const auto& [name, draw] : {std::pair{"uniform", &Generator::uniform},
                                   {"normal", &Generator::normal},
                                   {"lognormal", &Generator::lognormal},
                                   {"laplace", &Generator::laplace},
                                   {"logistic", &Generator::logistic},
                                   {"gumbel", &Generator::gumbel},
                                   {"gamma", &Generator::gamma},
                                   {"beta", &Generator::beta},
                                   {"f", &Generator::f},
                                   {"binomial", &Generator::binomial},
                                   {"negative_binomial", &Generator::negative_binomial}})
    def_distribution<TensorArg, TensorArg>(generator, name, draw);
  def_distribution<TensorArg, TensorArg, TensorArg>(generator, "triangular", &Generator::triangular);
  def_distribution<Tensor>(generator, "dirichlet", &Generator::dirichlet);
  def_distribution<TensorArg, Tensor>(generator, "multinomial", &Generator::multinomial);
  def_distribution<Tensor, Tensor>(generator, "multivariate_normal", &Generator::multivariate_normal);
}

const TensorFunctions random_tensors([](Functions& module) {
  using aw::Tensor;
  nb::class_<Generator> generator(module, "Generator");
  bind_distributions(generator);
  generator.def(nb::init<std::uint64_t, std::uint64_t>())
      .def_prop_ro("seed", &Generator::seed)
      .def_prop_ro("sequence", &Generator::sequence)
      .def("bits", &Generator::bits, on_stream())
      .def(
          "integers",
          [](Generator& self, aw::Stream& stream, std::optional<aw::Shape> size, aw::NumberType type,
             const aw::TensorArg& low, const aw::TensorArg& high,
             bool endpoint) { return self.integers(stream, low, high, {size, type}, endpoint); },
          on_stream())
      .def(
          "choose_positions",
          [](Generator& self, aw::Stream& stream, std::size_t count, const aw::Shape& size, bool replace,
             const std::optional<Tensor>& p) { return self.choice(stream, count, {size, replace, p}); },
          on_stream())
      .def(
          "choose_slices",
          [](Generator& self, const Tensor& x, int axis, const aw::Shape& size, bool replace,
             const std::optional<Tensor>& p) { return self.choice(x, {size, replace, p}, axis); },
          on_stream())
      .def("permute_positions", nb::overload_cast<aw::Stream&, std::size_t>(&Generator::permutation),
           on_stream())
      .def("permute_slices", nb::overload_cast<const Tensor&, int>(&Generator::permutation), "x"_a, "axis"_a,
           on_stream())
      .def("permuted", &Generator::permuted, "x"_a, "axis"_a.none(), on_stream());
});

}  // namespace
}  // namespace binding
