#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "anywarp/dim3.hpp"
#include "anywarp/dtype.hpp"

namespace anywarp {

/// A product of cooperative matrices that a Vulkan device lists: `m` x `k` times `k` x `n`, by one warp.
struct CooperativeShape {
  std::uint8_t m = 0;
  std::uint8_t n = 0;
  std::uint8_t k = 0;
  DType operand = DType::f16;
  DType accumulator = DType::f32;

  friend bool operator==(const CooperativeShape&, const CooperativeShape&) = default;
};

/// The types of matrices that a device multiplies on tensor cores.
struct MatrixTypes {
  bool float16 = false;
  bool bfloat16 = false;
  bool tf32 = false;
  bool float64 = false;
  bool float8 = false;
  bool int8 = false;

  /// Internal: whether floats are multiplied faster as doubles on the tensor cores than by threads.
  bool widens_floats = false;
  /// Internal: the compute capability, such as 90, of a card that takes inline PTX. Else zero.
  unsigned ptx_architecture = 0;
  /// Internal: whether kernels may use what sm_90a adds: wgmma, TMA and mbarriers.
  bool warpgroups = false;
  bool clusters = false;
  /// Internal: whether the host encodes TMA's descriptors. If not, kernels do.
  bool encodes_tensor_maps = false;
  /// Internal: the shared memory of a kernel with warpgroups, which may be more than other kernels get.
  std::uint32_t warpgroup_shared_memory = 0;
  /// Internal: where there are any, the driver hides which lane holds which element.
  std::array<CooperativeShape, 24> cooperative{};
  std::uint8_t cooperative_count = 0;

  constexpr std::span<const CooperativeShape> cooperative_shapes() const {
    return {cooperative.data(), cooperative_count};
  }

  /// `f32` asks for tf32.
  constexpr bool has(DType type) const {
    if (size_of(type) == 1) return is_float(type) ? float8 : type == DType::i8 && int8;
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
