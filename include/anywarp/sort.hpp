#pragma once

#include "anywarp/view.hpp"

// Stable radix sort of one-dimensional views.
//
// Floats order as in NumPy: -0 equals +0, and NaNs equal each other and come after infinity. Their bits
// are kept. Tuples and structs order by their first field, then by their second, and so on.
// An output may be the very same view as its input.

namespace anywarp {

enum class Order : std::uint8_t { ascending, descending };

struct SortOptions {
  /// Equal keys keep their order in both directions.
  Order order = Order::ascending;
};

namespace detail {

/// The two lists of values are empty for keys alone.
void sort(Stream& stream, const Columns& keys, const Columns& values, const Columns& sorted_keys,
          const Columns& sorted_values, const SortOptions& options);
void argsort(Stream& stream, const Columns& keys, const RawView& indices, const SortOptions& options);

template <class Output, class Input>
concept OutputFor =
    Writable<Output> && std::is_same_v<typename Output::element_type, typename Input::element_type>;

}  // namespace detail

template <Readable Keys, detail::OutputFor<Keys> Sorted>
void sort(Stream& stream, const Keys& keys, const Sorted& sorted, const SortOptions& options = {}) {
  detail::sort(stream, detail::columns_of(keys), {}, detail::columns_of(sorted), {}, options);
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
  detail::sort(stream, detail::columns_of(keys), detail::columns_of(values), detail::columns_of(sorted_keys),
               detail::columns_of(sorted_values), options);
}

template <Writable Keys, Writable Values>
void sort_pairs(Stream& stream, const Keys& keys, const Values& values, const SortOptions& options = {}) {
  anywarp::sort_pairs(stream, keys, values, keys, values, options);
}

/// `indices[i]` becomes the position of the key that sorts to place `i`.
template <Readable Keys>
void argsort(Stream& stream, const Keys& keys, const View<std::int64_t>& indices,
             const SortOptions& options = {}) {
  detail::argsort(stream, detail::columns_of(keys), indices.raw(), options);
}

}  // namespace anywarp
