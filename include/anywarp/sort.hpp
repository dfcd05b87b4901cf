#pragma once

#include "anywarp/order.hpp"

// Stable sorts along one axis, in the order that order.hpp describes. Every bit of a key is kept.
// An output may be the very same view as its input.

namespace anywarp {

struct SortOptions {
  /// Equal keys keep their order in both directions.
  Order order = Order::ascending;
  /// Each line along it is sorted by itself. A negative one counts from the end.
  int axis = -1;
};

namespace detail {

void sort(Stream& stream, const Pairs& input, const Pairs& sorted, const SortOptions& options);
void argsort(Stream& stream, const Columns& keys, const RawView& indices, const SortOptions& options);

}  // namespace detail

template <Readable Keys, detail::OutputFor<Keys> Sorted>
void sort(Stream& stream, const Keys& keys, const Sorted& sorted, const SortOptions& options = {}) {
  detail::sort(stream, {detail::columns_of(keys)}, {detail::columns_of(sorted)}, options);
}

template <Writable Keys>
void sort(Stream& stream, const Keys& keys, const SortOptions& options = {}) {
  anywarp::sort(stream, keys, keys, options);
}

/// Each value moves with its key.
template <Readable Keys, Readable Values, detail::OutputFor<Keys> SortedKeys,
          detail::OutputFor<Values> SortedValues>
void sort_pairs(Stream& stream, const Keys& keys, const Values& values, const SortedKeys& sorted_keys,
                const SortedValues& sorted_values, const SortOptions& options = {}) {
  detail::sort(stream, {detail::columns_of(keys), detail::columns_of(values)},
               {detail::columns_of(sorted_keys), detail::columns_of(sorted_values)}, options);
}

template <Writable Keys, Writable Values>
void sort_pairs(Stream& stream, const Keys& keys, const Values& values, const SortOptions& options = {}) {
  anywarp::sort_pairs(stream, keys, values, keys, values, options);
}

/// `indices[i]` becomes the position along the axis of the key that sorts to place `i`.
template <Readable Keys>
void argsort(Stream& stream, const Keys& keys, const View<std::int64_t>& indices,
             const SortOptions& options = {}) {
  detail::argsort(stream, detail::columns_of(keys), indices.raw(), options);
}

}  // namespace anywarp
