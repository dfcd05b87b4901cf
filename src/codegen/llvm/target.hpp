#pragma once

#include <string>
#include <string_view>

#include "ir/usage.hpp"

// Prints a kernel as LLVM IR for the host's processor, with a warp in each vector.

namespace anywarp::codegen::llvm_ir {

/// What the printer must know of a processor's vectors.
struct InstructionSet {
  std::string_view name;
  /// LLVM's name for the least processor that has it.
  std::string_view baseline;
  unsigned vector_bytes;
  /// The narrowest element that a load or store can mask, in bits. Zero if there is none.
  unsigned masked_bits = 0;
  /// Whether its gathers and scatters of 32 and 64 bits are as fast as an access for each lane.
  bool gathers = false;
  bool converts_halves = false;
  /// Whether vectors convert between doubles and 64-bit integers.
  bool converts_wide_integers = false;
  /// The intrinsic that permutes a vector's 32-bit lanes by another's, if there is one.
  std::string_view permute{};
};

struct Target {
  InstructionSet instructions;
  unsigned warp_size;
  /// As LLVM spells them.
  std::string processor{};
  std::string features{};
};

/// False where a kernel needs the instruction's portable definition.
bool has(const InstructionSet& instructions, const ir::Instruction& instruction);

/// For each instruction, whether it is an atomic whose result the kernel looks at.
std::vector<bool> find_read_atomics(const ir::Program& program);

/// For each storage, whether it is a buffer that the kernel only adds to, never asking what was there. A
/// launch may then give each thread of the host a copy of its own.
std::vector<bool> find_accumulators(const ir::Program& program);

/// The module defines an `Entry` named `entry_symbol`, and the 64-bit constant `scratch_symbol`.
std::string print(const ir::Program& program, const Target& target);

inline constexpr const char* entry_symbol = "anywarp_entry";
inline constexpr const char* scratch_symbol = "anywarp_scratch_bytes";

/// Loops call this now and then. The kernel returns at once if it gives zero.
using Poll = int (*)(void* context);

/// Runs the blocks of one row of the grid from `first_x` up to `end_x`. `arguments` has a word for each slot,
/// and then one that is 1 if the accumulators are the thread's own. `scratch` is the thread's own, and
/// aligned to 64 bytes.
using Entry = void (*)(const u64* arguments, std::byte* scratch, u32 first_x, u32 end_x, u32 y, u32 z,
                       Poll poll, void* context);

}  // namespace anywarp::codegen::llvm_ir
