#pragma once

#include "ops/scan/scan.hpp"
#include "ops/segmented/segments.hpp"

// For arguments that are checked already. Views are taken in row-major order, whatever their shape.

namespace anywarp::ops {

void reduce_segments(const Call& call, const Segments& segments, const Columns& from,
                     const detail::Monoid& monoid, const Columns& totals);

void scan_segments(const Call& call, ScanKind kind, const Segments& segments, const Columns& from,
                   const Columns& to, const detail::Monoid& monoid, const detail::Function* map = nullptr);

}  // namespace anywarp::ops
