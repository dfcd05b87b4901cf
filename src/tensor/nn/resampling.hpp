#pragma once

#include "anywarp/nn/resize.hpp"
#include "base/integer.hpp"

// The weights of resizing along one axis. They are found on the host in double, so every device takes the
// same elements.

namespace anywarp::tensor {

/// A sparse matrix, each of whose rows has its weights side by side.
struct Resampling {
  struct Row {
    i64 first = 0;
    i64 count = 0;
    /// The place of its first weight.
    i64 start = 0;
  };

  /// From `length` elements to `count`, along one of the axes that the options describe. The rows that a crop
  /// puts outside the input are empty.
  static Resampling along(std::size_t axis, i64 length, i64 count, const nn::ResizeOptions& options);

  /// For the gradient.
  Resampling transposed(i64 length) const;

  std::vector<Row> rows;
  std::vector<double> weights;
};

}  // namespace anywarp::tensor
