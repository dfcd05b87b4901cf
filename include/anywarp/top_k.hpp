#pragma once

#include "anywarp/order.hpp"

namespace anywarp {

struct TopKOptions {
  /// Descending takes the largest, and NaNs before those. Ascending takes the smallest.
  Order order = Order::descending;
  /// A negative one counts from the end.
  int axis = -1;
};

namespace detail {
/// `indices` has one view or none.
void top_k(Stream& stream, const RawView& keys, const RawView& best, const Columns& indices,
           const TopKOptions& options);
}  // namespace detail

/// The first k elements of a stable sort of each line along an axis. `best` has the keys' shape, but with k
/// along that axis.
template <Number T>
void top_k(Stream& stream, const View<T>& keys, const View<std::remove_const_t<T>>& best,
           const TopKOptions& options = {}) {
  detail::top_k(stream, keys.raw(), best.raw(), {}, options);
}

/// Also gives their positions along the axis.
template <Number T, std::same_as<std::int64_t> Index>
void top_k(Stream& stream, const View<T>& keys, const View<std::remove_const_t<T>>& best,
           const View<Index>& indices, const TopKOptions& options = {}) {
  detail::top_k(stream, keys.raw(), best.raw(), {indices.raw()}, options);
}

}  // namespace anywarp
