#pragma once

#include "ops/axis/lines.hpp"

// Reducing and scanning rows on a processor's cores. A whole array is one row.

namespace anywarp::ops {

/// Whether the functions below suit the device and these lines.
bool folds_by_rows(const Call& call, const Lines& lines);

/// `map` may be null.
void reduce_rows(const Call& call, const Lines& rows, const Columns& from, const detail::Function* map,
                 const detail::Monoid& monoid, const Columns& totals);

void scan_rows(const Call& call, ScanKind kind, const Lines& rows, const Columns& from, const Columns& to,
               const detail::Monoid& monoid, const detail::Function* map = nullptr);

}  // namespace anywarp::ops
