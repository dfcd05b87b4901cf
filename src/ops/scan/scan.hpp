#pragma once

#include "anywarp/scan.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

using detail::ScanKind;

/// For arguments that are checked already, and not empty.
void run_scan(const Call& call, ScanKind kind, const Columns& from, const Columns& to,
              const detail::Monoid& monoid);

}  // namespace anywarp::ops
