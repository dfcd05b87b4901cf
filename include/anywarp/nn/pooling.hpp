#pragma once

#include "anywarp/nn/convolution.hpp"

// Pooling of tensors of the shape (N, C, spatial...), with 1 to 3 spatial axes. A result has the type and the
// layout of `x`. Averages take floats, and maxima take integers too.

namespace anywarp::nn {

struct PoolOptions {
  PerAxis window{};
  /// By default the window's size.
  PerAxis stride{};
  /// Before each axis, and after it too unless `padding_after` is given. It is less than a window's span.
  PerAxis padding{};
  PerAxis dilation{};
  PerAxis padding_after{};
  /// Adds a last window that reaches past the padding, if it starts before the end of `x`.
  bool ceil_mode = false;
  /// Whether an average counts the padding as zeros.
  bool count_include_pad = true;
  /// What an average divides its sum by, in place of the count.
  std::optional<std::int64_t> divisor{};
};

struct Maxima {
  Tensor values;
  /// The row-major position of each among the spatial axes of `x`, as a 64-bit integer. Of equal elements it
  /// is the first.
  Tensor indices;
};

/// A window with a NaN gives NaN. A dilated one that misses every element gives the least value of the type,
/// and the index -1.
Tensor max_pool(const Tensor& x, const PoolOptions& options);
Maxima max_pool_with_indices(const Tensor& x, const PoolOptions& options);
Tensor avg_pool(const Tensor& x, const PoolOptions& options);

// These choose windows that give the result this size. Along an axis of length L, window `i` of `n` runs from
// `floor(i L / n)` up to `ceil((i + 1) L / n)`. The size 1 is global pooling, which takes any number of axes.

Tensor adaptive_max_pool(const Tensor& x, const PerAxis& size);
Maxima adaptive_max_pool_with_indices(const Tensor& x, const PerAxis& size);
Tensor adaptive_avg_pool(const Tensor& x, const PerAxis& size);

// The gradients with respect to `x`, from `grad`, which is that of the result. They use no atomics, so they
// give the same bits on every run.

Tensor max_pool_gradient(const Tensor& grad, const Tensor& x, const PoolOptions& options);
Tensor avg_pool_gradient(const Tensor& grad, const Shape& input_shape, const PoolOptions& options);
Tensor adaptive_max_pool_gradient(const Tensor& grad, const Tensor& x);
Tensor adaptive_avg_pool_gradient(const Tensor& grad, const Shape& input_shape);

}  // namespace anywarp::nn
