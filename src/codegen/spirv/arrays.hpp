#pragma once

#include "codegen/spirv/kernel.hpp"

namespace anywarp::codegen::spirv {

/// What an access would move in one piece. For a cooperative matrix, it is the widest vector of words to
/// which its rows or columns must be aligned.
Type natural_type(const ir::Program& program, const ir::Instruction& access);

/// The shared, local and constant arrays. SPIR-V gives each array one type of element, so other accesses take
/// several elements, or part of one. With an explicit layout, though, all shared arrays lie in one piece of
/// memory, which is declared once for each type.
class Arrays {
 public:
  explicit Arrays(Kernel& kernel);

  /// What `point` can point to that comes nearest to the access's natural type.
  Type unit_of(const ir::Instruction& access) const;
  /// To the unit that holds the access's first byte, or to the one that lies `later` units after it.
  Pointer point(const ir::Instruction& access, unsigned later);

 private:
  bool is_aliased(u32 storage) const;
  /// The variable that shows all shared memory as an array of `unit`.
  Name view_of(Type unit);
  Name variable_of(u32 storage);
  /// The access's place in units of `bytes`, plus `added`.
  Name index_of(const ir::Instruction& access, std::size_t bytes, u32 added);

  Kernel& kernel_;
  bool aliases_shared_memory_ = false;
  /// For each storage, its elements' type where it is not aliased.
  std::vector<Type> elements_;
  std::vector<Name> variables_;
};

}  // namespace anywarp::codegen::spirv
