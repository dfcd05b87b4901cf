#pragma once

#include "anywarp/sort.hpp"
#include "ops/common/key_order.hpp"
#include "ops/segmented/segments.hpp"

// The sorts by digits, of contiguous rows with one scalar key. The input may be the output.

namespace anywarp::ops {

inline constexpr unsigned radix_bits = 8;
inline constexpr unsigned radix = 1U << radix_bits;

/// Keys with their values, as unsigned integers. `values` has one view or none.
struct Rows {
  Columns keys;
  Columns values;

  std::size_t size() const { return keys.front().size(); }
};

/// Stable, from the lowest digit up. The input's values may be indices.
void radix_sort(const Call& call, const KeyOrder& order, const Rows& input, const Rows& output);

/// Whether the merge sort's fewer launches make up for its work, on `count` sequences of that length.
bool merging_is_faster(const Call& call, std::size_t count, std::size_t length);

/// Sorts integers alone, from the highest digit down. False if that does not suit the device or so few keys.
bool bucket_sort(const Call& call, const KeyOrder& order, const RawView& input, const RawView& output);

/// Scratch rows like `model`.
Rows scratch_rows(const Call& call, const Rows& model);

}  // namespace anywarp::ops
