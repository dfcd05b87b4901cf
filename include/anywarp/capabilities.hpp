#pragma once

#include <cstddef>
#include <cstdint>

#include "anywarp/dim3.hpp"

namespace anywarp {

/// What a device can do. Kernels and ops ask these questions, never which API they run on.
struct Capabilities {
  /// Lanes that exchange values without shared memory: a power of two from 1 to 64.
  unsigned warp_size = 1;
  unsigned max_block_size = 0;
  /// Zero where the driver does not say.
  unsigned compute_units = 0;
  std::size_t shared_memory = 0;
  std::size_t memory = 0;
  std::size_t max_allocation = 0;
  /// Blocks in one dispatch. The library splits a larger grid.
  Dim3 max_dispatch{};
  /// Loop iterations after which the driver silently ends a thread's loops, or zero. A kernel that
  /// passes it fails with `ErrorCode::kernel_fault`.
  std::uint32_t loop_limit = 0;
  bool float64 = false;
  bool atomics64 = false;
  /// Arrays of 8- and 16-bit integers.
  bool narrow_integers = false;
  /// A block that has started keeps running while another block waits for it.
  bool forward_progress = false;
};

}  // namespace anywarp
