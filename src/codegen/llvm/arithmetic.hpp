#pragma once

#include "codegen/llvm/function.hpp"
#include "ir/program.hpp"

namespace anywarp::codegen::llvm_ir {

struct ArithmeticOptions {
  bool fuses_multiply_add = false;
  /// Whether vectors convert between doubles and 64-bit integers.
  bool converts_wide_integers = false;
};

/// One arithmetic instruction, on scalars or on vectors.
Operand print_arithmetic(Function& code, const ir::Instruction& instruction,
                         std::span<const Operand> operands, const ArithmeticOptions& options = {});

}  // namespace anywarp::codegen::llvm_ir
