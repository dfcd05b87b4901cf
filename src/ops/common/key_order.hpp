#pragma once

#include "anywarp/order.hpp"
#include "collectives/merge.hpp"
#include "ops/common/launch.hpp"

// Kernels hold keys as unsigned integers, so that every bit survives, and so that no device needs doubles to
// sort them.

namespace anywarp::ops {

using collectives::Less;

constexpr u64 infinity_bits(std::size_t bytes) { return bytes == 8 ? u64{0x7FF} << 52 : u64{0xFF} << 23; }

/// Maps the bits of a key to an unsigned integer that sorts in the wanted order.
struct KeyOrder {
  KeyOrder(DType type, Order order);

  unsigned bytes;
  bool is_float;
  /// Applied last, by exclusive or.
  u64 flip;
  /// A key that maps to all ones.
  u64 last_key;
};

/// `KeyOrder`'s map, before the flip.
Any ordered_bits(const Any& key, bool is_float);

/// An ordering, seen as a `Less` of elements that begin with the bits of such keys.
struct Comparison {
  const detail::Ordering& ordering;
  const Columns& keys;

  /// Throws unless a user's lambda gives one truth value.
  static Comparison checked(const Call& call, const detail::Ordering& ordering, const Columns& keys);

  void key(Hash& hash) const;
  Less declare() const;
  void bind(Bindings& bindings) const { Mapping{&ordering.less}.bind(bindings); }
};

}  // namespace anywarp::ops
