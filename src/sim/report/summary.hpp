#pragma once

#include "sim/machine/launch.hpp"

// From what each instruction did to what each source line did.

namespace anywarp::sim {

/// What findings need beyond the report's own line.
struct LineDetail {
  inspect::Line line;
  /// Of the worst shared request.
  MemoryUse shared_use{};
  bool shared_stride_varies = false;
  /// Stores alone would be the arguments of printf.
  bool loads_local = false;
  u64 nested_branches = 0;
  double idle_lanes = 0;
};

inspect::Launch summarise(const LaunchPlan& plan, const Outcome& outcome,
                          const std::optional<inspect::Resources>& resources);

/// The most wasteful first.
std::vector<inspect::Finding> find_waste(const inspect::Launch& launch, const std::vector<LineDetail>& lines);

/// For each kernel's symbol, from the output of `ptxas -v`.
std::map<std::string, inspect::Resources> read_ptxas_log(const std::string& log);

}  // namespace anywarp::sim
