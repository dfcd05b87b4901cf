#pragma once

#include "anywarp/order.hpp"

// Merging, sorting and searching by comparison, on views of one axis. The last argument is `OrderOptions`, or
// a lambda `less(a, b)`; order.hpp describes both.

namespace anywarp {
namespace detail {

void merge(Stream& stream, const Pairs& first, const Pairs& second, const Pairs& merged,
           const Ordering& ordering);
void merge_sort(Stream& stream, const Pairs& input, const Pairs& sorted, const Ordering& ordering);

enum class Bound : std::uint8_t { lower, upper };
void search(Stream& stream, Bound bound, const Columns& sorted, const Columns& needles,
            const RawView& positions, const Ordering& ordering);

}  // namespace detail

/// Merges two sorted sequences. Of equal keys, those of `first` come first.
template <Readable Keys, detail::ReadableLike<Keys> More, detail::OutputFor<Keys> Merged,
          class How = OrderOptions>
void merge(Stream& stream, const Keys& first, const More& second, const Merged& merged, How how = {}) {
  detail::merge(stream, {detail::columns_of(first)}, {detail::columns_of(second)},
                {detail::columns_of(merged)}, detail::ordering_of<typename Keys::element_type>(how));
}

/// Each value moves with its key.
template <Readable Keys, Readable Values, detail::ReadableLike<Keys> MoreKeys,
          detail::ReadableLike<Values> MoreValues, detail::OutputFor<Keys> MergedKeys,
          detail::OutputFor<Values> MergedValues, class How = OrderOptions>
void merge_pairs(Stream& stream, const Keys& first_keys, const Values& first_values,
                 const MoreKeys& second_keys, const MoreValues& second_values, const MergedKeys& merged_keys,
                 const MergedValues& merged_values, How how = {}) {
  using detail::columns_of;
  detail::merge(stream, {columns_of(first_keys), columns_of(first_values)},
                {columns_of(second_keys), columns_of(second_values)},
                {columns_of(merged_keys), columns_of(merged_values)},
                detail::ordering_of<typename Keys::element_type>(how));
}

/// A stable sort. The output may be the very same view as the input. With no lambda, `sort` is faster.
template <Readable Keys, detail::OutputFor<Keys> Sorted, class How = OrderOptions>
void merge_sort(Stream& stream, const Keys& keys, const Sorted& sorted, How how = {}) {
  detail::merge_sort(stream, {detail::columns_of(keys)}, {detail::columns_of(sorted)},
                     detail::ordering_of<typename Keys::element_type>(how));
}

template <Writable Keys, detail::OrderOrLess How = OrderOptions>
void merge_sort(Stream& stream, const Keys& keys, How how = {}) {
  anywarp::merge_sort(stream, keys, keys, how);
}

template <Readable Keys, Readable Values, detail::OutputFor<Keys> SortedKeys,
          detail::OutputFor<Values> SortedValues, class How = OrderOptions>
void merge_sort_pairs(Stream& stream, const Keys& keys, const Values& values, const SortedKeys& sorted_keys,
                      const SortedValues& sorted_values, How how = {}) {
  using detail::columns_of;
  detail::merge_sort(stream, {columns_of(keys), columns_of(values)},
                     {columns_of(sorted_keys), columns_of(sorted_values)},
                     detail::ordering_of<typename Keys::element_type>(how));
}

template <Writable Keys, Writable Values, class How = OrderOptions>
void merge_sort_pairs(Stream& stream, const Keys& keys, const Values& values, How how = {}) {
  anywarp::merge_sort_pairs(stream, keys, values, keys, values, how);
}

/// For each needle, the first position in `sorted` whose element is not before it. The needles have any shape
/// and order.
template <Readable Sorted, detail::ReadableLike<Sorted> Needles, class How = OrderOptions>
void lower_bound(Stream& stream, const Sorted& sorted, const Needles& needles,
                 const View<std::int64_t>& positions, How how = {}) {
  detail::search(stream, detail::Bound::lower, detail::columns_of(sorted), detail::columns_of(needles),
                 positions.raw(), detail::ordering_of<typename Sorted::element_type>(how));
}

/// The first position whose element is after the needle.
template <Readable Sorted, detail::ReadableLike<Sorted> Needles, class How = OrderOptions>
void upper_bound(Stream& stream, const Sorted& sorted, const Needles& needles,
                 const View<std::int64_t>& positions, How how = {}) {
  detail::search(stream, detail::Bound::upper, detail::columns_of(sorted), detail::columns_of(needles),
                 positions.raw(), detail::ordering_of<typename Sorted::element_type>(how));
}

}  // namespace anywarp
