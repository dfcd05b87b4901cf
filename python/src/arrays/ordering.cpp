// Sorting, searching and sets of tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/ordering.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

aw::Order direction(bool descending) { return descending ? aw::Order::descending : aw::Order::ascending; }

/// The values, and then the other parts that were asked for.
std::vector<aw::Tensor> unique_parts(const aw::Tensor& x, bool indices, bool inverse, bool counts,
                                     bool equal_nan, std::optional<int> axis) {
  const aw::np::Unique found = aw::np::unique(x, {indices, inverse, counts, equal_nan, axis});
  std::vector<aw::Tensor> parts{found.values};
  for (const auto& part : {found.indices, found.inverse, found.counts}) {
    if (part) parts.push_back(*part);
  }
  return parts;
}

const TensorFunctions ordering([](Functions& module) {
  namespace np = aw::np;
  using aw::Tensor;
  module.def(
      "sort",
      [](const Tensor& x, std::optional<int> axis, bool descending) {
        return np::sort(x, axis, direction(descending));
      },
      "x"_a, "axis"_a.none(), "descending"_a);
  module.def(
      "argsort",
      [](const Tensor& x, std::optional<int> axis, bool descending) {
        return np::argsort(x, axis, direction(descending));
      },
      "x"_a, "axis"_a.none(), "descending"_a);
  module.def(
      "lexsort",
      [](const std::vector<Tensor>& keys, int axis, bool descending) {
        return np::lexsort(keys, axis, direction(descending));
      },
      "keys"_a, "axis"_a, "descending"_a);
  module.def("partition", &np::partition, "x"_a, "positions"_a, "axis"_a.none());
  module.def("argpartition", &np::argpartition, "x"_a, "positions"_a, "axis"_a.none());
  module.def(
      "searchsorted",
      [](const Tensor& sorted, const aw::TensorArg& needles, const std::optional<Tensor>& sorter,
         bool right) {
        return np::searchsorted(sorted, needles, right ? np::SearchSide::right : np::SearchSide::left,
                                sorter);
      },
      "sorted"_a, "needles"_a, "sorter"_a.none(), "right"_a);

  module.def("isin", &np::isin, "elements"_a, "set"_a, "invert"_a);
  module.def("unique", unique_parts, "x"_a, "indices"_a = false, "inverse"_a = false, "counts"_a = false,
             "equal_nan"_a = false, "axis"_a = nb::none());
  module.def("union1d", &np::union1d);
  module.def("intersect1d", &np::intersect1d);
  module.def("setdiff1d", &np::setdiff1d, "a"_a, "b"_a, "assume_unique"_a);
  module.def("setxor1d", &np::setxor1d);
});

}  // namespace
}  // namespace binding
