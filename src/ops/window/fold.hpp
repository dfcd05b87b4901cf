#pragma once

#include "ops/window/axis.hpp"

namespace anywarp::ops {

/// The boxes of a source, inside a kernel.
struct TracedWindows {
  /// Folds the box of one element of the result, and those of the `run - 1` after it in memory. They differ
  /// along an axis that has no windows. If maxima have indices, those follow the values.
  Pack fold_at(std::span<const Any> position, unsigned run) const;

  WindowFold fold;
  std::span<const AxisForm> forms;
  std::vector<AxisNumbers<Any>> numbers;
  detail::Region source;
  /// Of the source's first element.
  Any origin;
  std::optional<detail::Region> indices;
  std::optional<detail::Region> table;
  /// Of a sum.
  std::optional<Any> divisor;
};

}  // namespace anywarp::ops
