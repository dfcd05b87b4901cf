#pragma once

#include "ir/program.hpp"

namespace anywarp::ir {

/// Applies one arithmetic operation to lanes `begin` to `end` of up to three arrays. A lane is 4 or 8
/// bytes wide, and a boolean is a 32-bit 0 or 1. The result overlaps no operand.
using LaneLoop = void (*)(void* result, const void* a, const void* b, const void* c, u32 begin, u32 end);

LaneLoop find_lane_loop(const Instruction& arithmetic);

/// The result's bits for one set of operands.
u64 evaluate(LaneLoop loop, u64 a, u64 b, u64 c);

}  // namespace anywarp::ir
