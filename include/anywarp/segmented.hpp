#pragma once

#include "anywarp/order.hpp"
#include "anywarp/scan.hpp"

// Ops on each segment of a sequence. Segment `s` holds elements `offsets[s]` up to `offsets[s + 1]`, so there
// is one more offset than segments. Segments may be empty, and elements outside all of them are left alone.
// The time hardly depends on how the elements are shared out.
//
// Offsets are read on the device. If they run backwards or leave the input, nothing is written, and the
// stream's next wait throws `ErrorCode::kernel_fault`. Operators, orders and working in place are as for
// `reduce`, the scans and `merge_sort`.

namespace anywarp {
namespace detail {

void segmented_reduce(Stream& stream, const Columns& input, const RawView& offsets, const Columns& totals,
                      const Monoid& monoid);
void segmented_scan(Stream& stream, ScanKind kind, const Columns& input, const RawView& offsets,
                    const Columns& output, const Monoid& monoid);
void segmented_sort(Stream& stream, const Pairs& input, const RawView& offsets, const Pairs& sorted,
                    const Ordering& ordering);

}  // namespace detail

/// One total for each segment, accumulated in the totals' type.
template <Readable Input, std::integral Offset, Writable Totals, BuiltinOperator Operator = detail::Plus>
void segmented_reduce(Stream& stream, const Input& input, const View<Offset>& offsets, const Totals& totals,
                      Operator op = {}) {
  detail::segmented_reduce(stream, detail::columns_of(input), offsets.raw(), detail::columns_of(totals),
                           detail::monoid_for<Totals>(op));
}

template <Readable Input, std::integral Offset, Writable Totals, CustomOperator Operator>
void segmented_reduce(Stream& stream, const Input& input, const View<Offset>& offsets, const Totals& totals,
                      Operator op, const typename Totals::element_type& identity) {
  detail::segmented_reduce(stream, detail::columns_of(input), offsets.raw(), detail::columns_of(totals),
                           detail::make_monoid(op, identity));
}

template <Readable Input, std::integral Offset, Writable Output, BuiltinOperator Operator = detail::Plus>
void segmented_inclusive_scan(Stream& stream, const Input& input, const View<Offset>& offsets,
                              const Output& output, Operator op = {}) {
  detail::segmented_scan(stream, detail::ScanKind::inclusive, detail::columns_of(input), offsets.raw(),
                         detail::columns_of(output), detail::monoid_for<Output>(op));
}

template <Readable Input, std::integral Offset, Writable Output, CustomOperator Operator>
void segmented_inclusive_scan(Stream& stream, const Input& input, const View<Offset>& offsets,
                              const Output& output, Operator op,
                              const typename Output::element_type& identity) {
  detail::segmented_scan(stream, detail::ScanKind::inclusive, detail::columns_of(input), offsets.raw(),
                         detail::columns_of(output), detail::make_monoid(op, identity));
}

template <Readable Input, std::integral Offset, Writable Output, BuiltinOperator Operator = detail::Plus>
void segmented_exclusive_scan(Stream& stream, const Input& input, const View<Offset>& offsets,
                              const Output& output, Operator op = {}) {
  detail::segmented_scan(stream, detail::ScanKind::exclusive, detail::columns_of(input), offsets.raw(),
                         detail::columns_of(output), detail::monoid_for<Output>(op));
}

template <Readable Input, std::integral Offset, Writable Output, CustomOperator Operator>
void segmented_exclusive_scan(Stream& stream, const Input& input, const View<Offset>& offsets,
                              const Output& output, Operator op,
                              const typename Output::element_type& identity) {
  detail::segmented_scan(stream, detail::ScanKind::exclusive, detail::columns_of(input), offsets.raw(),
                         detail::columns_of(output), detail::make_monoid(op, identity));
}

/// Stable. The last argument is `OrderOptions`, or a lambda `less(a, b)`.
template <Readable Keys, std::integral Offset, detail::OutputFor<Keys> Sorted, class How = OrderOptions>
void segmented_sort(Stream& stream, const Keys& keys, const View<Offset>& offsets, const Sorted& sorted,
                    How how = {}) {
  detail::segmented_sort(stream, {detail::columns_of(keys)}, offsets.raw(), {detail::columns_of(sorted)},
                         detail::ordering_of<typename Keys::element_type>(how));
}

template <Writable Keys, std::integral Offset, detail::OrderOrLess How = OrderOptions>
void segmented_sort(Stream& stream, const Keys& keys, const View<Offset>& offsets, How how = {}) {
  anywarp::segmented_sort(stream, keys, offsets, keys, how);
}

template <Readable Keys, Readable Values, std::integral Offset, detail::OutputFor<Keys> SortedKeys,
          detail::OutputFor<Values> SortedValues, class How = OrderOptions>
void segmented_sort_pairs(Stream& stream, const Keys& keys, const Values& values, const View<Offset>& offsets,
                          const SortedKeys& sorted_keys, const SortedValues& sorted_values, How how = {}) {
  using detail::columns_of;
  detail::segmented_sort(stream, {columns_of(keys), columns_of(values)}, offsets.raw(),
                         {columns_of(sorted_keys), columns_of(sorted_values)},
                         detail::ordering_of<typename Keys::element_type>(how));
}

template <Writable Keys, Writable Values, std::integral Offset, class How = OrderOptions>
void segmented_sort_pairs(Stream& stream, const Keys& keys, const Values& values, const View<Offset>& offsets,
                          How how = {}) {
  anywarp::segmented_sort_pairs(stream, keys, values, offsets, keys, values, how);
}

}  // namespace anywarp
