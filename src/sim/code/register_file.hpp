#pragma once

#include "sim/code/kernel.hpp"

namespace anywarp::sim {

/// Gives a function's registers their rows. Most live for a few statements of one straight run, and those
/// take turns in a few rows, which keeps a warp within the host's cache.
class RegisterFile {
 public:
  RegisterFile(const ptx::Function& source, Function& function);

  void start_statement(u32 index);

  std::optional<Type> type_of(std::string_view name) const;
  /// `overwrites` tells that this use needs nothing of what the register held.
  std::optional<Operand> find(std::string_view name, bool overwrites);
  /// One that lasts for this statement.
  Operand temporary(bool wide) { return allocate(wide, statement_); }
  /// The one that holds the carry of `add.cc`.
  Operand carry();

 private:
  /// A register's scope and name.
  using Key = std::pair<u32, std::string_view>;

  struct Register {
    u32 run;
    /// Its last statement, if all lie in that run.
    std::optional<u32> last;
    std::optional<Operand> operand{};
  };

  std::optional<std::pair<u32, Type>> find_declaration(std::string_view name) const;
  void note_uses(const ptx::Operand& operand, u32 run);
  Operand allocate(bool wide, std::optional<u32> last);

  const ptx::Function& source_;
  Function& function_;
  u32 statement_ = 0;
  std::map<Key, Register> registers_;
  std::optional<Operand> carry_;
  /// By their last statement; and the free rows for narrow and for wide values, whose lanes lie differently.
  std::multimap<u32, Operand> lent_;
  std::array<std::vector<u32>, 2> free_rows_;
};

}  // namespace anywarp::sim
