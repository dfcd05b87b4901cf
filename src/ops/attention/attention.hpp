#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// An attention whose arguments are checked. No view is empty, and the result overlaps no other. All have any
/// strides.
struct Attention {
  std::size_t batch() const { return query.shape[0]; }
  std::size_t heads() const { return query.shape[1]; }
  std::size_t key_heads() const { return key.shape[1]; }
  std::size_t queries() const { return query.shape[2]; }
  std::size_t keys() const { return key.shape[2]; }

  /// These four have one type of float, and the shapes (B, H, L, E), (B, G, S, E), (B, G, S, V) and
  /// (B, H, L, V). G divides H.
  RawView query;
  RawView key;
  RawView value;
  RawView result;
  /// Of the shape (B, H, L, S). Floats are added to the scores, and bytes that are zero hide their key.
  std::optional<RawView> mask;
  /// If set, query `i` sees the keys up to `i + *causal_offset`, which is from -L to S.
  std::optional<i64> causal_offset;
  double scale;
};

/// A query that sees no key gives zeros.
void attend(const Call& call, const Attention& attention);

}  // namespace anywarp::ops
