#pragma once

#include "lang/trace.hpp"

// Definitions of intrinsics in terms of simpler ones, for targets that lack an instruction.

namespace anywarp::lang {

/// Traces the definition of `instruction`, whose operands belong to the current trace.
Any portable_definition(const ir::Instruction& instruction);

/// The lanes that agree with this one in the lowest `bits` of `value`, by one ballot a bit.
Any match_by_ballots(const Value<u32>& value, unsigned bits);

}  // namespace anywarp::lang
