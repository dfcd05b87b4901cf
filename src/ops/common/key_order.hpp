#pragma once

#include "anywarp/order.hpp"
#include "collectives/merge.hpp"
#include "ops/common/launch.hpp"

// Kernels hold keys as unsigned integers, so that every bit survives, and so that no device needs doubles to
// sort them.

namespace anywarp::ops {

using collectives::Less;

/// The bits of a float's highest magnitude that is not NaN. Zero for an integer.
u64 infinity_bits(DType type);

/// Maps the bits of a key to an unsigned integer that sorts in the wanted order.
struct KeyOrder {
  KeyOrder(DType keys, Order order);

  DType type;
  unsigned bytes;
  /// `infinity_bits`.
  u64 infinity;
  /// Applied last, by exclusive or.
  u64 flip;
  /// A key that maps to all ones.
  u64 last_key;
};

/// `KeyOrder`'s map, before the flip.
Any ordered_bits(const Any& key, u64 infinity);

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
