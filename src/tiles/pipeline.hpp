#pragma once

#include "tiles/rewriter.hpp"

namespace anywarp::tiles {

/// Traces a kernel whose threads load their tiles themselves.
void trace_unspecialised(const Plan& plan, const Stages& stages);

}  // namespace anywarp::tiles
