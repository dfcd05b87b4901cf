#pragma once

#include <vector>

#include "ir/program.hpp"

// An `inline_ptx` instruction is an `asm volatile` statement. Its immediate is the number of its text in
// `Program::assembly`. Its first operand lists the variables that it writes, and its second the values that
// it reads. An `operand_list` holds up to four of them, and last the rest of the list.

namespace anywarp::ir {

/// Bits of an `inline_ptx` instruction's `words`.
namespace ptx_flag {
inline constexpr u8 reads_its_variables = 1;
inline constexpr u8 touches_memory = 2;
inline constexpr u8 needs_sm_90a = 4;
}  // namespace ptx_flag

inline std::vector<Id> listed_operands(const Program& program, Id list) {
  std::vector<Id> all;
  for (; list != none; list = program.code[list].operands.back()) {
    for (std::size_t i = 0; i < 4 && program.code[list].operands[i] != none; ++i)
      all.push_back(program.code[list].operands[i]);
  }
  return all;
}

}  // namespace anywarp::ir
