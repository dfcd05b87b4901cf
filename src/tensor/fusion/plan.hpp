#pragma once

#include "tensor/fusion/arguments.hpp"

namespace anywarp::tensor {

/// What the profiler shows as one op.
struct Step {
  std::vector<Action> actions;
  /// Of its parts, such as "subtract, exp, sum".
  std::string name;
  Work work;
  /// Its instructions, from the last to the first.
  std::vector<u32> parts;
  /// The slots that it touches, those that it writes, and those that no later step touches.
  std::vector<u32> slots;
  std::vector<u32> written;
  std::vector<u32> finished;
};

/// How to run a program, whatever its memory and numbers are.
struct Plan {
  std::vector<Step> steps;
  /// For the program's slots, and then for the plan's own scratch.
  std::vector<u64> slot_bytes;
  /// For each of those, the program's slot that ends in its memory, or `none`.
  std::vector<u32> owners;
};

Plan make_plan(const Program& program, runtime::DeviceState& device);

}  // namespace anywarp::tensor
