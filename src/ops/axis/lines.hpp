#pragma once

#include "ops/scan/scan.hpp"

// Reducing and scanning along an axis, for arguments that are checked already.

namespace anywarp::ops {

/// An array in row-major order, seen as (outer, length, inner), with its lines along the middle axis.
struct Lines {
  /// A line runs through so many adjacent axes.
  static Lines along(const Shape& shape, std::size_t axis, std::size_t axes = 1);

  std::size_t outer;
  std::size_t length;
  std::size_t inner;

  std::size_t count() const { return outer * inner; }
};

void reduce_lines(const Call& call, const Lines& lines, const Columns& from, const detail::Monoid& monoid,
                  const Columns& totals);

void scan_lines(const Call& call, ScanKind kind, const Lines& lines, const Columns& from, const Columns& to,
                const detail::Monoid& monoid, const detail::Function* map = nullptr);

}  // namespace anywarp::ops
