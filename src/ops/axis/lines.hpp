#pragma once

#include "ops/scan/scan.hpp"

// Reducing and scanning along an axis, for arguments that are checked already.

namespace anywarp::ops {

/// An array in row-major order, seen as (outer, length, inner), with its lines along the middle axis.
struct Lines {
  static Lines along(const Shape& shape, std::size_t axis);

  std::size_t outer;
  std::size_t length;
  std::size_t inner;

  std::size_t count() const { return outer * inner; }
};

void reduce_lines(const Call& call, const Lines& lines, const Columns& from, const detail::Monoid& monoid,
                  const Columns& totals);

void scan_lines(const Call& call, ScanKind kind, const Lines& lines, const Columns& from, const Columns& to,
                const detail::Monoid& monoid);

/// The shape with another extent along an axis, or without that axis.
Shape with_extent(const Shape& shape, std::size_t axis, std::optional<std::size_t> extent);

/// The same elements, with an axis moved to the end.
RawView with_axis_last(const RawView& view, std::size_t axis);

}  // namespace anywarp::ops
