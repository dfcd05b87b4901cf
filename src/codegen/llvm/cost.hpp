#pragma once

#include <optional>

#include "codegen/llvm/uniformity.hpp"

// Rough estimates of what a kernel's code costs.

namespace anywarp::codegen::llvm_ir {

/// The branch of a loop that begins with `if (...) break;`, or none.
ir::Id opening_test(const ir::Program& program, ir::Id loop);

/// All the instructions that a loop can run, if they are known to be few. Such a loop does not poll for
/// interruptions, so that LLVM can unroll it.
std::optional<u64> unpolled_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop);

/// The instructions of one round, without the inner loops that poll.
u64 round_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop);

/// Whether a warp's atomics are additions to one counter, which one locked instruction can make.
inline bool adds_as_one(const ir::Instruction& atomic, const Spread& index) {
  return atomic.op == ir::Op::atomic_add && !is_float(atomic.source) && index.is_uniform();
}

/// Whether one thread at a time would be faster than vectors of so many lanes. So it is where a kernel does
/// little but gather, as a sparse product does.
bool scalar_is_faster(const ir::Program& program, const ir::Nesting& nesting, unsigned lanes);

}  // namespace anywarp::codegen::llvm_ir
