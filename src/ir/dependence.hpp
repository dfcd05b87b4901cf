#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ir/program.hpp"

// What instructions depend on, through their operands, variables and control flow, but not through memory.

namespace anywarp::ir {

/// Marks `roots`, and all that they need in turn. A variable needs its assignments, and `add_needs` appends
/// what else an instruction does, which may be `none`.
std::vector<bool> mark_needed(const Program& program, std::vector<Id> roots,
                              const std::function<void(Id, std::vector<Id>&)>& add_needs);

/// The instructions that must run for `roots` to run as often as they do, with the operands that they have.
/// They form a well-nested program.
std::vector<bool> backward_slice(const Program& program, std::span<const Id> roots);

enum class Variation : u8 {
  inherited,  ///< It varies if an operand does.
  always,
  never,
};

struct Varying {
  /// Whether an instruction's result may vary.
  std::vector<bool> value;
  /// Whether it may vary how often an instruction runs.
  std::vector<bool> reach;
};

/// Follows a difference between threads, or between blocks, from the instructions for which `variation_of`
/// gives `always`.
Varying find_varying(const Program& program,
                     const std::function<Variation(const Instruction&)>& variation_of);

/// For each integer, a number of low bits that are always zero.
std::vector<u8> known_trailing_zeros(const Program& program);

}  // namespace anywarp::ir
