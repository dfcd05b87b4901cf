#pragma once

#include <string_view>

#include "base/integer.hpp"

// The numbers behind the names in SPIR-V's assembly. Each function throws for a name that it does not know.

namespace anywarp::codegen::spirv {

u32 opcode_number(std::string_view name);
u32 capability_number(std::string_view name);
/// For every other kind of operand. No name that this library prints belongs to two of them.
u32 enumerant_number(std::string_view name);

}  // namespace anywarp::codegen::spirv
