#pragma once

#include <optional>

#include "ir/nesting.hpp"

// A loop counts its instructions, and polls for an interruption after so many.

namespace anywarp::codegen::llvm_ir {

/// All the instructions that a loop can run, if they are known to be few. Such a loop does not count, so that
/// LLVM can unroll it.
std::optional<u64> unpolled_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop);

/// The instructions of one round, without the inner loops that count their own.
u64 round_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop);

}  // namespace anywarp::codegen::llvm_ir
