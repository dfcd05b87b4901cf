#pragma once

#include "sim/code/module.hpp"

namespace anywarp::sim {

/// Makes a `Kernel`: finds the functions that it may call, lays out their memory, and has them decoded.
class Linker {
 public:
  /// Where a variable lies: `offset` from what the register holds, or from zero.
  struct Place {
    std::optional<Operand> base;
    u64 offset;
  };

  Linker(const Module& source, const ptx::Function& entry);
  Kernel link();

  /// The innermost of that name.
  const ptx::Variable* find_variable(const ptx::Function& function, u32 scope, std::string_view name) const;
  std::optional<Place> place_of(const ptx::Variable& variable) const;
  Operand constant(u64 bits, bool wide);
  u32 line_of(const ptx::Statement& statement);

  const Module& module;
  Kernel kernel;

 private:
  void include(const ptx::Function& function);
  void include_names(const ptx::Function& function, u32 scope, const ptx::Operand& operand);
  void include_pointed_to();
  void lay_out_shared();
  Function lay_out_stack(const ptx::Function& function);

  std::vector<const ptx::Function*> functions_;
  std::vector<const ptx::Variable*> shared_;
  bool calls_pointers_ = false;
  bool uses_reserved_shared_ = false;
  std::map<const ptx::Variable*, Place> places_;
  std::map<std::pair<u64, bool>, Operand> constants_;
  std::map<inspect::SourceLine, u32> lines_;
};

}  // namespace anywarp::sim
