#pragma once

#include <functional>

#include "anywarp/capabilities.hpp"
#include "ir/program.hpp"

namespace anywarp::lang {

struct Target {
  const Capabilities& capabilities;
  /// Whether the back end has the instruction. `Space` matters for memory accesses only.
  std::function<bool(const ir::Instruction&, ir::Space)> has;
  /// Whether to test the kernel's own `check`s.
  bool checked = false;
  /// Whether a good access skips the code that notes a fault. PoCL 5's compiler crashes on that branch.
  bool branches_to_faults = true;
};

/// Makes a traced kernel ready for a back end. It drops dead code, puts portable definitions in place of
/// what the target lacks, lets a grid be split over dispatches, and turns guards into branches and faults.
ir::Program lower(const ir::Program& kernel, const Target& target);

}  // namespace anywarp::lang
