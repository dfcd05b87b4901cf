#pragma once

#include "ir/program.hpp"

// An access whose index is an `Op::guard` is made only if the guard's condition holds. Guards nest, and
// lowering turns them into a branch.

namespace anywarp::ir {

/// What it means that a guard's condition is false. It is the guard's immediate.
enum class Guard : u8 {
  unwanted,    ///< Nothing needs this load. That is no fault, and such a guard is the outermost.
  misaligned,  ///< The guard's last operands are the index and the alignment in bytes.
  outside,     ///< They are the index and the array's length.
  first_axis,  ///< They are the index and the length of this axis. The later axes follow it.
};

constexpr bool is_guard(const Instruction& instruction, Guard kind) {
  return instruction.op == Op::guard && instruction.immediate == static_cast<u64>(kind);
}

inline bool is_guarded(const Program& program, const Instruction& instruction) {
  return is_access(instruction.op) && program.code[instruction.operands[0]].op == Op::guard;
}

/// The index under any guards.
inline Id unguarded(const Program& program, Id index) {
  while (program.code[index].op == Op::guard) index = program.code[index].operands[0];
  return index;
}

/// Takes the bounds checks off an access. A load that nothing needs is still left out.
inline void drop_checks(Program& program, Id access) {
  Id* index = program.code[access].operands.data();
  if (is_guard(program.code[*index], Guard::unwanted)) index = program.code[*index].operands.data();
  *index = unguarded(program, *index);
}

}  // namespace anywarp::ir
