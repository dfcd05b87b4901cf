#pragma once

#include <optional>
#include <vector>

#include "ir/program.hpp"

namespace anywarp::ir {

/// Appends instructions to a program. It folds constants, and checks that control flow is well formed
/// and that no value is used outside the branch or loop that made it.
class Builder {
 public:
  static constexpr std::size_t max_nesting = 100;
  static constexpr std::size_t max_instructions = 1'000'000;

  Builder();

  /// The id of the result, which after folding may be an earlier instruction's.
  Id emit(Instruction instruction);
  Id constant(DType type, u64 bits);
  /// Turns the `end_if` that was emitted last into a `begin_else`.
  void reopen_as_else(Id end_if);
  /// Equal constant tables are stored once.
  u32 add_storage(Storage storage);

  std::optional<u64> constant_bits(Id id) const;
  void require_in_scope(Id id) const;
  bool inside_loop() const;
  /// Branches and loops are numbered from 1 as they begin.
  u32 scopes_begun() const { return scopes_; }
  u32 innermost_scope() const { return open_.empty() ? 0 : open_.back().number; }
  Program& program() { return program_; }

 private:
  struct Scope {
    Op opener;
    u32 number;
  };

  std::optional<Id> fold(Instruction& arithmetic);
  std::optional<Id> fold_integer_identity(Instruction& arithmetic, u64 right);
  void absorb_displacement(Instruction& access) const;
  void track_scope(Op control);

  Program program_;
  std::vector<u32> scope_of_;
  /// The top level is scope 0, and is not listed.
  std::vector<Scope> open_;
  u32 scopes_ = 0;
};

}  // namespace anywarp::ir
