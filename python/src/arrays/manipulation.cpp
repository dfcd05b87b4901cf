// Joining, splitting and rearranging tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/manipulation.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

namespace np = aw::np;
using aw::Tensor;
using aw::TensorArg;
using MaybeAxis = std::optional<int>;

const TensorFunctions array_views([](Functions& module) {
  module.def("expand_dims", &np::expand_dims, "x"_a, "axis"_a);
  module.def("squeeze", &np::squeeze, "x"_a, "axis"_a.none());
  module.def("broadcast_to", &np::broadcast_to, "x"_a, "shape"_a);
  module.def("broadcast_shapes", &np::broadcast_shapes);
  module.def("moveaxis", &np::moveaxis, "x"_a, "source"_a, "destination"_a);
  module.def("swapaxes", &np::swapaxes, "x"_a, "first"_a, "second"_a);
  module.def("flip", &np::flip, "x"_a, "axis"_a.none());
  module.def("fliplr", &np::fliplr);
  module.def("flipud", &np::flipud);
  module.def("rot90", &np::rot90, "x"_a, "turns"_a, "from_axis"_a, "to_axis"_a);
  module.def("diagonal", &np::diagonal, "x"_a, "offset"_a, "first"_a, "second"_a);
  module.def("sliding_window_view", &np::sliding_window_view, "x"_a, "window"_a, "axis"_a.none());
  module.def("atleast_1d", &np::atleast_1d);
  module.def("atleast_2d", &np::atleast_2d);
  module.def("atleast_3d", &np::atleast_3d);
  module.def("broadcast_arrays", &np::broadcast_arrays);
  module.def("split", &np::split, "x"_a, "parts"_a, "axis"_a);
  module.def("array_split", &np::array_split, "x"_a, "parts"_a, "axis"_a);
  module.def("split_at", &np::split_at, "x"_a, "positions"_a, "axis"_a);
  module.def("unstack", &np::unstack, "x"_a, "axis"_a);
});

const TensorFunctions array_joins([](Functions& module) {
  nb::class_<np::JoinOptions>(module, "JoinOptions")
      .def(nb::init<std::optional<aw::NumberType>, aw::Casting>(), "dtype"_a.none(), "casting"_a);
  module.def("concatenate", &np::concatenate, "arrays"_a, "axis"_a.none(), "options"_a);
  module.def("stack", &np::stack, "arrays"_a, "axis"_a, "options"_a);
  module.def("hstack", &np::hstack, "arrays"_a, "options"_a);
  module.def("vstack", &np::vstack, "arrays"_a, "options"_a);
  module.def("dstack", &np::dstack);
  module.def("column_stack", &np::column_stack);
  module.def("append", &np::append, "x"_a, "values"_a, "axis"_a.none());
  module.def("cumulative", &np::cumulative, "ufunc"_a, "x"_a, "axis"_a.none(), "dtype"_a.none(),
             "include_initial"_a);
});

Tensor pad_by_pairs(const Tensor& x, const std::vector<std::pair<std::size_t, std::size_t>>& pairs,
                    np::PadMode mode, const std::vector<TensorArg>& values) {
  std::vector<np::Padding> widths;
  for (const auto& [before, after] : pairs) widths.push_back({before, after});
  return np::pad(x, widths, mode, values);
}

const TensorFunctions array_copies([](Functions& module) {
  module.def("roll", &np::roll, "x"_a, "shifts"_a, "axis"_a.none());
  module.def("tile", &np::tile, "x"_a, "repeats"_a);
  module.def("repeat", nb::overload_cast<const Tensor&, std::size_t, MaybeAxis>(&np::repeat), "x"_a,
             "count"_a, "axis"_a.none());
  module.def("repeat_each", nb::overload_cast<const Tensor&, const Tensor&, MaybeAxis>(&np::repeat), "x"_a,
             "counts"_a, "axis"_a.none());
  module.def("resize", &np::resize, "x"_a, "shape"_a);
  nb::enum_<np::PadMode>(module, "PadMode")
      .value("constant", np::PadMode::constant)
      .value("edge", np::PadMode::edge)
      .value("wrap", np::PadMode::wrap)
      .value("reflect", np::PadMode::reflect)
      .value("symmetric", np::PadMode::symmetric)
      .value("linear_ramp", np::PadMode::linear_ramp)
      .value("maximum", np::PadMode::maximum)
      .value("minimum", np::PadMode::minimum)
      .value("mean", np::PadMode::mean)
      .value("median", np::PadMode::median);
  module.def("pad", pad_by_pairs, "x"_a, "widths"_a, "mode"_a, "values"_a);
});

/// `Which` is an integer or a tensor.
template <class Which>
void bind_editing(Functions& module) {
  module.def(
      "erase", [](const Tensor& x, const Which& which, MaybeAxis axis) { return np::erase(x, which, axis); },
      "x"_a, "which"_a.noconvert(), "axis"_a.none());
  module.def(
      "insert",
      [](const Tensor& x, const Which& where, const Tensor& values, MaybeAxis axis) {
        return np::insert(x, where, values, axis);
      },
      "x"_a, "where"_a.noconvert(), "values"_a, "axis"_a.none());
}

const TensorFunctions array_choices([](Functions& module) {
  bind_editing<std::int64_t>(module);
  bind_editing<Tensor>(module);
  module.def("take_along_axis", &np::take_along_axis, "x"_a, "indices"_a, "axis"_a.none());
  module.def("put_along_axis", &np::put_along_axis, "x"_a, "indices"_a, "values"_a, "axis"_a.none());
  module.def("fill_diagonal", &np::fill_diagonal, "x"_a, "values"_a, "wrap"_a);
  module.def("putmask", &np::putmask);
  module.def("place", &np::place);
  module.def("choose", &np::choose);
  module.def("trim_zeros", &np::trim_zeros, "x"_a, "front"_a, "back"_a);
  module.def("select", &np::select);
  module.def("compress", &np::compress, "condition"_a, "x"_a, "axis"_a.none());
  module.def("argwhere", &np::argwhere);
  module.def("ravel_multi_index", &np::ravel_multi_index, "coordinates"_a, "shape"_a, "mode"_a);
  module.def("unravel_index", &np::unravel_index, "positions"_a, "shape"_a);
});

}  // namespace
}  // namespace binding
