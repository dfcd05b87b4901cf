#pragma once

#include <string>

#include "codegen/dialect.hpp"

namespace anywarp::codegen {

/// The source text of a kernel that was lowered for `dialect`.
std::string print(const ir::Program& program, const Dialect& dialect);

}  // namespace anywarp::codegen
