#pragma once

#include "ops/sort/radix.hpp"

// The cpu device's stable sorts of contiguous rows with one scalar key. The input may be the output.

namespace anywarp::ops {

/// The longest line whose elements may lie apart, since it is gathered into the cache.
inline constexpr std::size_t longest_gathered_line = 1 << 16;

/// Segments; or the lines along the middle of the shape (`count / inner`, `length`, `inner`).
struct HostLines : Segments {
  std::size_t inner = 1;
};

void sort_on_cpu(const Call& call, const KeyOrder& order, const HostLines& lines, const Rows& input,
                 const Rows& output);

/// `positions` are `i64`. A line has at most 2^32 keys.
void argsort_on_cpu(const Call& call, const KeyOrder& order, const HostLines& lines, const RawView& keys,
                    const RawView& positions);

/// The positions of the first `k` of each sorted row of a matrix, as `i64`. A row has from `4 * k` to 2^32
/// keys.
void top_k_on_cpu(const Call& call, const KeyOrder& order, const RawView& keys, const RawView& positions);

}  // namespace anywarp::ops
