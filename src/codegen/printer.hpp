#pragma once

#include <string>

#include "codegen/dialect.hpp"

namespace anywarp::codegen {

/// How the text names the C++ line of each access and branch.
enum class Origins : std::uint8_t { comments, line_directives };

/// The source text of a kernel that was lowered for `dialect`.
std::string print(const ir::Program& program, const Dialect& dialect, Origins origins = Origins::comments);

}  // namespace anywarp::codegen
