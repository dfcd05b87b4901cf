#pragma once

#include "ops/window/window.hpp"

// The windows along one axis, inside a kernel.

namespace anywarp::ops {

/// What is compiled in about an axis.
struct AxisForm {
  i64 stride;
  i64 dilation;
  /// The taps that are unrolled, which are all that a window can have, or zero for a loop.
  u32 unrolled;
  AxisWindows::Kind kind;
  bool transposed;
  /// Whether neighbours in the source are neighbours in memory.
  bool is_dense;
  bool counts_padding;
};

/// What is passed about it. Strides count elements.
template <class T>
struct AxisNumbers {
  T source_length;
  T result_length;
  T source_stride;
  /// Between the row-major positions of `WindowProblem::indices`.
  T index_stride;
  T size;
  T before;
  T after;
  T table_start;
};

/// The elements `first`, `first + step` and so on, which all lie in the source. So does `first` if there are
/// none.
struct Taps {
  Any first;
  Any count;
  i64 step = 1;
  /// For listed windows, the place of the weights.
  Any weights{};
};

/// The most taps that an element of the result has along an axis.
i64 most_taps(const AxisWindows& windows, bool transposed, i64 source_length, i64 result_length);

/// Those of one position along the result's axis.
Taps taps_of(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& position,
             const std::optional<detail::Region>& table);

/// What the mean of a sliding or adaptive window divides by.
Any count_in_window(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& window);

}  // namespace anywarp::ops
