#pragma once

#include <vector>

#include "ir/program.hpp"

namespace anywarp::ir {

/// Keeps a captured number that changes from compiling a kernel for each value. The first few programs that
/// differ in their constants alone stay as they are. In later ones, the constants that have changed become
/// further parameters, whose values are appended to `arguments`.
///
/// Gives a hash of the program as it is then.
u64 pass_changing_constants(Program& program, std::vector<u64>& arguments);

}  // namespace anywarp::ir
