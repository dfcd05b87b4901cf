#pragma once

#include "runtime/stream_state.hpp"

// What the launch of a kernel with tiles adds to that of any other.

namespace anywarp::runtime {

/// Whether kernels may use wgmma and TMA. Where no document promises that, the first call tries them.
bool has_warpgroups(const Device& device);
/// Whether lanes hold the elements of 16 x 16 cooperative matrices as they hold those of mma.sync. No driver
/// tells, so the first call tries that too.
bool has_mma_order(const Device& device);

/// Throws if the grid is too large for such a kernel.
void add_tile_facts(ir::BufferFacts& facts, const Device& device, const ir::Program& kernel, Dim3 blocks,
                    std::span<const LaunchArgument> arguments);

/// Launches a kernel that has a `LaunchPlan`, on as many blocks as the device runs at once.
void launch_persistent(StreamState& stream, const std::shared_ptr<const CompiledKernel>& kernel, Dim3 blocks,
                       std::span<const LaunchArgument> arguments);

}  // namespace anywarp::runtime
