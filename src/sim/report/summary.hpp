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

/// What `ptxas -v` says of each kernel.
struct PtxasLog {
  std::optional<inspect::Resources> resources_of(const std::string& symbol) const {
    return kernels.contains(symbol) ? std::optional(kernels.at(symbol)) : std::nullopt;
  }

  std::map<std::string, inspect::Resources> kernels;
};

PtxasLog read_ptxas_log(const std::string& log);

}  // namespace anywarp::sim
