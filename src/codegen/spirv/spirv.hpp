#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/program.hpp"

// Kernels for Vulkan 1.2, as SPIR-V 1.5. They are printed as assembly, which people can read and the disk
// cache takes as its key, and then assembled.

namespace anywarp::codegen::spirv {

/// A set of widths of floats. It holds the sum of those among 16, 32 and 64 that it contains.
using Widths = unsigned;

/// What a device offers, and the faults of its driver.
struct Features {
  /// Arguments beyond this come through a buffer, whose address is then the only push constant.
  std::size_t push_constant_bytes = 128;
  bool atomic_add_float32 = false;
  bool atomic_add_float64 = false;
  bool preserve_nan_float32 = false;
  bool preserve_nan_float64 = false;
  bool preserve_subnormal_float32 = false;
  bool preserve_subnormal_float64 = false;
  /// Halves convert in hardware unless this is empty. Vulkan may tie the modes of other floats to those of
  /// halves, so these are all the widths for which a kernel that converts must ask to keep subnormals.
  Widths subnormals_with_halves = 0;
  /// Likewise, to round to the nearest even number.
  Widths rounding_with_halves = 0;
  /// Whether shared memory can be seen as several types, and whether 8- and 16-bit integers are among them.
  bool explicit_layout = false;
  bool explicit_layout8 = false;
  bool explicit_layout16 = false;
  /// Without it, Vulkan promises that lanes meet again only where a whole block's do.
  bool reconverge_warps = false;
  /// lavapipe runs a block's warps as coroutines, and switches at a warp's barrier or, in older versions, at
  /// a fence. Warps that pass unequal numbers of them fall out of step. Its lanes are those of one vector,
  /// and a warp's fence is a fence of the processor, so that serves for both.
  bool only_warp_fences = false;
  /// Mesa 22 loses the sign of an int that is widened and then ordered against a constant.
  bool order_wide_as_unsigned = false;
};

/// If false, the instruction needs its portable definition.
bool has(const Features& features, const ir::Instruction& instruction, ir::Space space);

/// Gives the assembly of a lowered kernel, whose entry point is `main`.
std::string print(const ir::Program& program, const Features& features);

/// Gives the words that `spirv-as` would. It knows only the instructions that this library prints, and takes
/// a literal that is not a 32-bit integer as raw words, each written with a leading `!`.
std::vector<u32> assemble(std::string_view assembly);

}  // namespace anywarp::codegen::spirv
