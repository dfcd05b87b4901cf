#pragma once

#include "tensor/graph/instruction.hpp"

namespace anywarp::tensor {

/// A program in which some slots continue in new memory, as registers do in a processor that renames them.
struct Renamed {
  Program program;
  /// For each instruction, the one of the given program that it serves.
  std::vector<u32> sources;
  /// For each slot, the slot of the given program whose last contents it has, or `none`.
  std::vector<u32> owners;
};

/// `u[1:-1] = f(u[:-2], u[2:])` cannot run in place, so it would store `f` and then copy it. Where the part
/// is most of an array, this gives the array new memory instead, and copies only the rest.
Renamed rename_overwritten(const Program& program);

}  // namespace anywarp::tensor
