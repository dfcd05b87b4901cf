#pragma once

#include "codegen/llvm/target.hpp"
#include "driver/driver.hpp"

// The way to the library anywarp-jit. Only the functions that take a kernel or give a target load it.

namespace anywarp::backends::cpu {

using codegen::llvm_ir::InstructionSet;

/// Empty if kernels can be compiled.
std::string_view why_no_compiler();
std::string_view llvm_version();

/// The processor's best, or the one that ANYWARP_CPU names.
const InstructionSet& chosen_instruction_set();
codegen::llvm_ir::Target target_for(const InstructionSet& instructions, unsigned warp_size);

/// Gives an object file.
std::string compile(const driver::KernelSource& source);

/// A kernel's machine code, in this process.
struct MachineCode {
  explicit MachineCode(const std::string& object);

  std::shared_ptr<const void> owner;
  codegen::llvm_ir::Entry entry;
  std::size_t scratch_bytes;
};

}  // namespace anywarp::backends::cpu
