// The statistics of tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/statistics.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

using MaybeTensor = std::optional<aw::Tensor>;
using MaybeType = std::optional<aw::NumberType>;
using MaybeRange = std::optional<std::pair<double, double>>;

void bind_moments(Functions& module) {
  for (const auto& [name, function] : {std::pair{"var", &aw::np::var},
                                       {"std", &aw::np::std},
                                       {"nanvar", &aw::np::nanvar},
                                       {"nanstd", &aw::np::nanstd}}) {
    module.def(
        name,
        [spread = function](const aw::Tensor& a, const aw::np::Axes& axis, MaybeType dtype, double ddof,
                            bool keepdims) { return spread(a, axis, {ddof, keepdims, dtype}); },
        "a"_a, "axis"_a.none(), "dtype"_a.none(), "ddof"_a, "keepdims"_a);
  }
  module.def(
      "average",
      [](const aw::Tensor& a, const MaybeTensor& weights, const aw::np::Axes& axis, bool keepdims) {
        const aw::np::Average result = aw::np::average(a, axis, weights, keepdims);
        return std::pair{result.average, result.weight};
      },
      "a"_a, "weights"_a.none(), "axis"_a.none(), "keepdims"_a);
  for (const auto& [name, function] : {std::pair{"cov", &aw::np::cov}, {"corrcoef", &aw::np::corrcoef}}) {
    module.def(
        name,
        [relate = function](const aw::Tensor& m, const MaybeTensor& y, const MaybeTensor& fweights,
                            const MaybeTensor& aweights, bool rowvar, double ddof, MaybeType dtype) {
          return relate(m, {y, rowvar, ddof, fweights, aweights, dtype});
        },
        "m"_a, "y"_a.none(), "fweights"_a.none(), "aweights"_a.none(), "rowvar"_a, "ddof"_a,
        "dtype"_a.none());
  }
}

void bind_quantiles(Functions& module) {
  using enum aw::np::QuantileMethod;
  nb::enum_<aw::np::QuantileMethod>(module, "QuantileMethod")
      .value("inverted_cdf", inverted_cdf)
      .value("averaged_inverted_cdf", averaged_inverted_cdf)
      .value("closest_observation", closest_observation)
      .value("interpolated_inverted_cdf", interpolated_inverted_cdf)
      .value("hazen", hazen)
      .value("weibull", weibull)
      .value("linear", linear)
      .value("median_unbiased", median_unbiased)
      .value("normal_unbiased", normal_unbiased)
      .value("lower", lower)
      .value("higher", higher)
      .value("midpoint", midpoint)
      .value("nearest", nearest);
  for (const auto& [name, function] : {std::pair{"quantile", &aw::np::quantile},
                                       {"percentile", &aw::np::percentile},
                                       {"nanquantile", &aw::np::nanquantile},
                                       {"nanpercentile", &aw::np::nanpercentile}}) {
    module.def(
        name,
        [find = function](const aw::Tensor& a, const aw::TensorArg& q, const aw::np::Axes& axis,
                          aw::np::QuantileMethod method,
                          bool keepdims) { return find(a, q, axis, {method, keepdims}); },
        "a"_a, "q"_a, "axis"_a.none(), "method"_a, "keepdims"_a);
  }
}

void bind_other_totals(Functions& module) {
  for (const auto& [name, function] : {std::pair{"median", &aw::np::median},
                                       {"nanmedian", &aw::np::nanmedian},
                                       {"ptp", &aw::np::ptp},
                                       {"nanmin", &aw::np::nanmin},
                                       {"nanmax", &aw::np::nanmax}})
    module.def(name, function, "a"_a, "axis"_a.none(), "keepdims"_a);
  for (const auto& [name, function] :
       {std::pair{"nansum", &aw::np::nansum}, {"nanprod", &aw::np::nanprod}, {"nanmean", &aw::np::nanmean}}) {
    module.def(
        name,
        [total = function](const aw::Tensor& a, const aw::np::Axes& axis, MaybeType dtype, bool keepdims) {
          return total(a, axis, {keepdims, dtype});
        },
        "a"_a, "axis"_a.none(), "dtype"_a.none(), "keepdims"_a);
  }
  module.def("nanargmin", &aw::np::nanargmin, "a"_a, "axis"_a.none(), "keepdims"_a);
  module.def("nanargmax", &aw::np::nanargmax, "a"_a, "axis"_a.none(), "keepdims"_a);
  module.def("nancumsum", &aw::np::nancumsum, "a"_a, "axis"_a.none(), "dtype"_a.none());
  module.def("nancumprod", &aw::np::nancumprod, "a"_a, "axis"_a.none(), "dtype"_a.none());
}

/// The counts, and then the edges of each axis.
std::vector<aw::Tensor> parts_of(aw::np::Histogram counted) {
  counted.edges.insert(counted.edges.begin(), counted.counts);
  return counted.edges;
}

void bind_histograms(Functions& module) {
  using aw::np::BinRule;
  using aw::np::Bins;
  nb::enum_<BinRule>(module, "BinRule")
      .value("auto", BinRule::automatic)
      .value("fd", BinRule::fd)
      .value("scott", BinRule::scott)
      .value("rice", BinRule::rice)
      .value("sturges", BinRule::sturges)
      .value("sqrt", BinRule::sqrt);
  nb::class_<Bins>(module, "Bins")
      .def_static(
          "even", [](std::size_t count, MaybeRange range) { return Bins{count, range}; }, "count"_a,
          "range"_a.none())
      .def_static(
          "by_rule", [](BinRule rule, MaybeRange range) { return Bins{rule, range}; }, "rule"_a,
          "range"_a.none())
      .def_static("between", [](const aw::Tensor& edges) { return Bins{edges}; }, on_stream());
  module.def("bincount", &aw::np::bincount, "x"_a, "weights"_a.none(), "minlength"_a);
  module.def("digitize", &aw::np::digitize, "x"_a, "bins"_a, "right"_a);
  module.def("histogram_bin_edges", &aw::np::histogram_bin_edges, "a"_a, "bins"_a);
  module.def(
      "histogram",
      [](const aw::Tensor& a, const Bins& bins, const MaybeTensor& weights, bool density) {
        return parts_of(aw::np::histogram(a, bins, {weights, density}));
      },
      "a"_a, "bins"_a, "weights"_a.none(), "density"_a);
  module.def(
      "histogramdd",
      [](const std::vector<aw::Tensor>& sample, const std::vector<Bins>& bins, const MaybeTensor& weights,
         bool density) { return parts_of(aw::np::histogramdd(sample, bins, {weights, density})); },
      "sample"_a, "bins"_a, "weights"_a.none(), "density"_a);
}

const TensorFunctions statistics([](Functions& module) {
  for (const auto bind : {bind_moments, bind_quantiles, bind_other_totals, bind_histograms}) bind(module);
});

}  // namespace
}  // namespace binding
