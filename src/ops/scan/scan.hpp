#pragma once

#include "anywarp/scan.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

using detail::ScanKind;

/// For arguments that are checked already, and not empty. With a `map`, it scans what that gives for each
/// element.
void run_scan(const Call& call, ScanKind kind, const Columns& from, const Columns& to,
              const detail::Monoid& monoid, const detail::Function* map = nullptr);

}  // namespace anywarp::ops
