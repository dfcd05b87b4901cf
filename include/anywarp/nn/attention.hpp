#pragma once

#include "anywarp/tensor/core.hpp"

namespace anywarp::nn {

struct AttentionOptions {
  /// It broadcasts to the scores (..., H, L, S). Booleans tell which keys take part, and floats are added.
  std::optional<Tensor> mask{};
  /// Query `i` then sees the keys up to `i + causal_offset`.
  bool causal = false;
  /// For queries that are the last L of S positions, as with a cache, this is S - L.
  std::int64_t causal_offset = 0;
  /// By default, one over the square root of E.
  std::optional<double> scale{};
};

/// `softmax(scale * query @ key.T + mask) @ value`, whose scores are never stored. The shapes are
/// (..., H, L, E), (..., G, S, E) and (..., G, S, V), and the result's is (..., H, L, V). G divides H, and
/// H / G neighbouring heads share their keys and values. A query that sees no key gives zeros.
///
/// The result's heads and rows lie in memory in the order that the query's do.
Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options = {});

}  // namespace anywarp::nn
