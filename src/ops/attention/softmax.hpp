#pragma once

#include <numbers>

#include "ops/attention/tiling.hpp"

// What the kernel that sums pieces of the keys shares with the one that joins them.

namespace anywarp::ops {

/// Of a score that lies `distance` from the greatest. Without a mask, scores are scaled to base 2 already.
inline Any weight_of(bool is_masked, const Any& distance, DType values) {
  const Any exponent = is_masked ? distance * cast(std::numbers::log2e, distance.dtype()) : distance;
  return size_of(values) == 2 ? Any(fast::exp2(exponent)) : Any(exp2(exponent));
}

/// A query that sees no key gives zeros.
inline Any inverse_of_total(const Any& total) {
  return select(total == 0, 0, fast::divide(cast(1, total.dtype()), total));
}

/// `sums` and `statistics` are dense, with the axes (pieces, heads of all the batch, queries, columns). The
/// columns of the second are each row's greatest score and the total of its weights.
void join_pieces(const Call& call, bool is_masked, const RawView& sums, const RawView& statistics,
                 const RawView& result);

}  // namespace anywarp::ops
