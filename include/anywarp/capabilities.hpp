#pragma once

#include <cstddef>
#include <cstdint>

#include "anywarp/dim3.hpp"
#include "anywarp/dtype.hpp"

namespace anywarp {

/// The types of matrix fragments that a device multiplies on tensor cores.
struct MatrixTypes {
  bool float16 = false;
  bool bfloat16 = false;
  bool tf32 = false;
  bool float64 = false;
  /// Internal: the driver hides which lane holds which element.
  bool opaque = false;

  /// `f32` asks for tf32.
  constexpr bool has(DType type) const {
    if (type == DType::f16 || type == DType::bf16) return type == DType::f16 ? float16 : bfloat16;
    return type == DType::f32 ? tf32 : type == DType::f64 && float64;
  }
};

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
  /// Arrays of 8- and 16-bit numbers.
  bool narrow_integers = false;
  /// A block that has started keeps running while another block waits for it.
  bool forward_progress = false;
  MatrixTypes matrices{};
  /// It may be opened with `DeviceOptions::ray_tracing`.
  bool ray_tracing = false;
  /// A warp is one vector of a processor's core, which runs a block's warps one after another. Loops along
  /// contiguous memory suit it better than many threads and barriers do.
  bool serial_warps = false;
};

}  // namespace anywarp
