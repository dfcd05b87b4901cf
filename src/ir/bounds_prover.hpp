#pragma once

#include <span>
#include <vector>

#include "ir/program.hpp"

namespace anywarp::ir {

/// Finds which bounds checks of a kernel cannot fail in one launch, by interval arithmetic on the launch's
/// own sizes and numbers. It follows branches and loops, and knows nothing about what is loaded from memory.
class BoundsProver {
 public:
  explicit BoundsProver(const Program& kernel);

  /// The leaves that it must be given: parameters, and the sizes and misalignments of buffers.
  const std::vector<Instruction>& inputs() const { return inputs_; }

  /// The guarded accesses that may be bad, in order. `inputs` are the bits of those leaves, and the grid is
  /// not empty.
  std::vector<Id> unproven(Dim3 blocks, std::span<const u64> inputs) const;

 private:
  class Walk;

  /// Computes or narrows a value. A control instruction has none. For a guard, `value` is the access, and the
  /// operands are what must hold and, if it is not `none`, what may be assumed.
  struct Step {
    Instruction instruction;
    Id value = none;
    bool is_repeat = false;
  };

  u64 threads_;
  std::vector<Instruction> inputs_;
  /// The part of the kernel that indices and conditions depend on, with equal values under one number.
  std::vector<Instruction> values_;
  std::vector<Step> steps_;
};

}  // namespace anywarp::ir
