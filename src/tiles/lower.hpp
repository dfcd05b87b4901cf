#pragma once

#include <memory>

#include "anywarp/capabilities.hpp"
#include "tiles/launch_plan.hpp"

namespace anywarp::tiles {

struct Lowered {
  ir::Program program;
  /// Null if it is launched as it was traced.
  std::shared_ptr<const LaunchPlan> launch;
};

/// Replaces a kernel's tile operations by what its threads do, for the facts in its `buffers`. Throws if the
/// device cannot hold the tiles.
Lowered lower(const ir::Program& kernel, const Capabilities& device);

}  // namespace anywarp::tiles
