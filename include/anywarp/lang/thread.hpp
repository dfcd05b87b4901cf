#pragma once

#include "anywarp/capabilities.hpp"
#include "anywarp/lang/value.hpp"

// Where a thread stands in its grid, and the barriers and fences between threads.

namespace anywarp {

/// The device that the kernel is being traced for.
const Capabilities& capabilities();

Value<std::uint32_t> thread_id(Axis axis = Axis::x);
Value<std::uint32_t> block_id(Axis axis = Axis::x);
/// `block_id * block_size + thread_id`.
Value<std::uint64_t> global_id(Axis axis = Axis::x);

/// Known while tracing, like `block_threads` and `warp_size`.
unsigned block_size(Axis axis = Axis::x);
Value<std::uint32_t> block_count(Axis axis = Axis::x);
/// The threads that run along the axis: see `Grid::threads`.
Value<std::uint64_t> grid_size(Axis axis = Axis::x);

/// The threads of a block over all three axes.
unsigned block_threads();
/// This thread's place among them, with x running fastest.
Value<std::uint32_t> thread_rank();

/// The device's warp size, or 1 if the block is not a whole number of warps.
unsigned warp_size();
Value<std::uint32_t> lane_id();
Value<std::uint32_t> warp_id();

/// Waits for every thread of the block, and makes their writes visible to it.
void sync_block();
/// The same for the lanes of a warp.
void sync_warp();

/// The threads for which an atomic operation or a fence orders memory.
enum class Scope : std::uint8_t { block, device };

/// An acquire-release fence.
void fence(Scope scope = Scope::device);

}  // namespace anywarp
