// The ops on arrays.

#include "binding.hpp"

namespace binding {
namespace {

using aw::Stream;

aw::Order order_of(bool descending) { return descending ? aw::Order::descending : aw::Order::ascending; }
ScanKind scan_of(bool inclusive) { return inclusive ? ScanKind::inclusive : ScanKind::exclusive; }

void bind_folds(nb::module_& module) {
  nb::enum_<Builtin>(module, "Builtin")
      .value("plus", Builtin::plus)
      .value("multiplies", Builtin::multiplies)
      .value("minimum", Builtin::minimum)
      .value("maximum", Builtin::maximum);
  nb::class_<Monoid>(module, "Monoid")
      .def_static("builtin", [](Builtin builtin, const Types& types) { return make_monoid(builtin, types); })
      .def_static("traced", [](const Function& function, const Types& types,
                               const std::vector<std::uint64_t>& identity) {
        return Monoid{Builtin::none, function, types, identity};
      });
  module.def("reduce",
             queued(+[](Stream& stream, const Columns& input, std::optional<Function> map,
                        const Monoid& monoid, const Columns& total) {
               reduce(stream, map ? "transform_reduce" : "reduce", input, map ? &*map : nullptr, monoid,
                      total);
             }),
             "queue"_a, "input"_a, "map"_a.none(), "monoid"_a, "total"_a);
  module.def("reduce_axis", queued(+[](Stream& stream, const Columns& input, const Columns& totals,
                                       const Monoid& monoid, int axis, std::size_t axes) {
               reduce_axis(stream, input, totals, monoid, {axis}, axes);
             }));
  module.def("scan",
             queued(+[](Stream& stream, bool inclusive, const Columns& input, const Columns& output,
                        const Monoid& monoid, std::optional<int> axis) {
               scan(stream, scan_of(inclusive), input, output, monoid, {axis});
             }),
             "queue"_a, "inclusive"_a, "input"_a, "output"_a, "monoid"_a, "axis"_a.none());
  module.def("segmented_reduce", queued(aw::detail::segmented_reduce));
  module.def("segmented_scan",
             queued(+[](Stream& stream, bool inclusive, const Columns& input, const RawView& offsets,
                        const Columns& output, const Monoid& monoid) {
               segmented_scan(stream, scan_of(inclusive), input, offsets, output, monoid);
             }));
}

void bind_order(nb::module_& module) {
  nb::class_<Pairs>(module, "Pairs").def(nb::init<Columns, Columns>());
  nb::class_<Ordering>(module, "Ordering")
      .def("__init__", [](Ordering* ordering, bool descending, const Function& less) {
        new (ordering) Ordering{order_of(descending), less};
      });
  module.def("sort",
             queued(+[](Stream& stream, const Columns& keys, const Columns& values,
                        const Columns& sorted_keys, const Columns& sorted_values, bool descending, int axis) {
               aw::detail::sort(stream, {keys, values}, {sorted_keys, sorted_values},
                                {order_of(descending), axis});
             }));
  module.def("top_k", queued(+[](Stream& stream, const RawView& keys, const RawView& best,
                                 const RawView& indices, bool descending, int axis) {
               aw::detail::top_k(stream, keys, best, {indices}, {order_of(descending), axis});
             }));
  module.def("search", queued(+[](Stream& stream, bool upper, const Columns& sorted, const Columns& needles,
                                  const RawView& positions) {
               search(stream, upper ? Bound::upper : Bound::lower, sorted, needles, positions, {});
             }));
  module.def("merge", queued(aw::detail::merge));
  module.def("merge_sort", queued(aw::detail::merge_sort));
  module.def("segmented_sort", queued(aw::detail::segmented_sort));
}

void bind_selection(nb::module_& module) {
  module.def(
      "compact", queued(+[](Stream& stream, bool keep_rest, const Columns& input, const Columns& output,
                            const Columns& flags, const Function& test) {
        return RawView(
            compact(stream, keep_rest ? Rest::kept : Rest::dropped, input, output, {flags, test}).raw());
      }));
  module.def("find_runs", queued(+[](Stream& stream, const Columns& keys, const Columns& firsts,
                                     const Function& equal, const Columns& lengths) {
               return RawView(find_runs(stream, keys, firsts, equal, {lengths}).raw());
             }));
  module.def("reduce_by_key", queued(+[](Stream& stream, const Columns& keys, const Columns& values,
                                         const Columns& firsts, const Columns& totals, const Monoid& monoid) {
               return RawView(find_runs(stream, keys, firsts, {}, {totals, values, monoid}).raw());
             }));
}

void bind_products(nb::module_& module) {
  nb::class_<RawMatrices>(module, "Matrices")
      .def(nb::init<RawView, std::optional<RawView>>(), "values"_a, "scales"_a.none());
  module.def(
      "gemm",
      queued(+[](Stream& stream, const RawMatrices& a, const RawMatrices& b, const RawView& c, bool tf32,
                 std::optional<RawView> offsets, std::optional<RawView> bias, const Function& epilogue) {
        aw::detail::gemm(stream, {a, b, c, {.tf32 = tf32}, offsets, bias, epilogue});
      }),
      "queue"_a, "a"_a, "b"_a, "c"_a, "tf32"_a, "offsets"_a.none(), "bias"_a.none(), "epilogue"_a);
  nb::enum_<aw::ScaleBlock>(module, "ScaleBlock")
      .value("row", aw::ScaleBlock::row)
      .value("column", aw::ScaleBlock::column)
      .value("square", aw::ScaleBlock::square);
  module.def("quantise",
             queued(+[](Stream& stream, const RawView& input, const RawView& values, aw::ScaleBlock block) {
               RawView scales = allocate_scales(stream, input.shape, block);
               aw::detail::quantise(stream, input, {values, scales});
               return scales;
             }));
  module.def("dequantise", queued(aw::detail::dequantise));
}

}  // namespace

void bind_ops(nb::module_& module) {
  for (const auto bind : {bind_folds, bind_order, bind_selection, bind_products}) bind(module);
  module.def("transform", queued(+[](Stream& stream, const Columns& inputs, const Columns& outputs,
                                     const Function& function) {
               aw::detail::transform(stream, "transform", inputs, outputs, function);
             }));
  module.def("summed_area_table", queued(aw::detail::summed_area_table));
  module.def("resample", queued(+[](Stream& stream, const RawView& input, const RawView& output, bool corners,
                                    bool antialias) {
               aw::detail::resample(stream, input, output,
                                    {corners ? aw::Alignment::corners : aw::Alignment::centres, antialias});
             }));
}

}  // namespace binding
