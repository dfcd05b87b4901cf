#pragma once

#include "ops/common/launch.hpp"

// Pooling, resizing and their gradients. In all of these, an element of the result folds a box of the source,
// whose side along each axis depends on the position along that axis alone.

namespace anywarp::ops {

/// The windows along one axis.
struct AxisWindows {
  enum class Kind : u8 {
    /// Each element by itself.
    single,
    sliding,
    /// Window `i` of `n` runs from `floor(i L / n)` up to `ceil((i + 1) L / n)`.
    adaptive,
    listed,
  };

  Kind kind = Kind::single;
  /// The taps of a sliding window, or of the longest listed one.
  i64 size = 1;
  i64 stride = 1;
  i64 dilation = 1;
  /// The padding.
  i64 before = 0;
  i64 after = 0;
  /// Where listed windows start in the table. Each has three words: its first element, its length, and the
  /// place of its weights in the table. Those are floats, or doubles for a source of doubles.
  i64 table_start = 0;
};

enum class WindowFold : u8 {
  maximum,
  /// With the weights of listed windows.
  sum,
  mean,
  /// A mean that counts the padding.
  padded_mean,
};

/// The arguments are checked, and nothing is empty.
struct WindowProblem {
  WindowFold fold;
  /// With any strides.
  RawView source;
  /// Dense in some order of its axes, and aligned to 16 bytes. It has the source's type.
  RawView result;
  /// One for each axis.
  std::vector<AxisWindows> axes;
  /// For a gradient. The source then has an element for each window, and each element of the result sums its
  /// shares of the windows that hold it. No window is listed.
  bool transposed = false;
  /// The row-major position of each maximum among the axes that have windows. It is laid out as the view
  /// that has an element for each window, which must be dense, and is read if `transposed`.
  std::optional<RawView> indices{};
  /// Of 32-bit words.
  std::optional<RawView> table{};
  /// Of a sum.
  double divisor = 1;
};

void fold_windows(const Call& call, const WindowProblem& problem);

}  // namespace anywarp::ops
