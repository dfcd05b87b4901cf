#pragma once

#include "anywarp/sort.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

inline constexpr unsigned radix_bits = 8;
inline constexpr unsigned radix = 1U << radix_bits;

/// Keys with their values, as unsigned integers. `values` has one view or none.
struct Rows {
  Columns keys;
  Columns values;

  std::size_t size() const { return keys.front().size(); }
};

/// Maps the bits of a key to an unsigned integer that sorts in the wanted order. Keys are stored as they
/// came.
struct KeyOrder {
  KeyOrder(DType type, Order order);

  unsigned passes;
  bool is_float;
  /// Applied last, by exclusive or.
  u64 flip;
  /// A key that maps to all ones.
  u64 last_key;
};

constexpr u64 infinity_bits(std::size_t bytes) { return bytes == 8 ? u64{0x7FF} << 52 : u64{0xFF} << 23; }

/// A stable sort of contiguous rows by one scalar key. The input may be the output, and its values may be
/// indices.
void radix_sort(const Call& call, const KeyOrder& order, const Rows& input, const Rows& output);
void radix_sort_on_cpu(const Call& call, const KeyOrder& order, const Rows& input, const Rows& output);

/// Scratch rows like `model`.
Rows scratch_rows(const Call& call, const Rows& model);

}  // namespace anywarp::ops
