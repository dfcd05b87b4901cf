#pragma once

#include "tiles/launch_plan.hpp"
#include "tiles/rewriter.hpp"

namespace anywarp::tiles {

/// Traces a kernel for sm_90a with warp specialisation: a warpgroup of producers joins its block, and loads
/// the tiles into rings of stages. Blocks are persistent. Each does the work of many blocks of the grid, so
/// the next one's tiles arrive while the last one's results leave.
LaunchPlan trace_specialised(const Plan& plan, const Stages& stages);

}  // namespace anywarp::tiles
