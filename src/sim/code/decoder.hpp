#pragma once

#include "sim/code/linker.hpp"
#include "sim/code/register_file.hpp"

namespace anywarp::sim {

/// Turns a function's statements into instructions. The routine for an opcode takes the modifiers and
/// operands of the current statement from here, and gives what to run. A modifier that it leaves is one that
/// it does not know.
class Decoder {
 public:
  /// Loads, stores and conversions may use a register that is wider than their type.
  enum class Fit : u8 { exact, or_wider };
  using Names = std::initializer_list<std::string_view>;

  Decoder(Linker& linker, const ptx::Function& source, Function& function);
  void decode();

  /// The opcode without its modifiers.
  std::string_view name() const { return name_; }
  bool take(std::string_view modifier);
  /// The first of the statement's modifiers that is among them, or an empty one.
  std::string_view take_any(Names modifiers);
  std::string_view take_starting(std::string_view prefix);
  std::optional<Type> take_optional_type();
  Type take_type();
  Space take_space();
  /// Those of the memory model's scopes and of the caches, which change nothing here.
  void take_hints();
  /// Looks without taking.
  bool has_float_type() const;

  std::size_t operand_count() const { return statement_->operands.size(); }
  const ptx::Operand& operand(std::size_t index) const;
  /// The parts of a list, or the operand alone.
  std::vector<ptx::Operand> parts(std::size_t index) const;
  u64 integer(std::size_t index) const;

  Operand source(const ptx::Operand& from, Type type, Fit fit = Fit::exact);
  Operand target(const ptx::Operand& to, Type type, Fit fit = Fit::exact);
  Operand source(std::size_t index, Type type, Fit fit = Fit::exact) {
    return source(operand(index), type, fit);
  }
  Operand target(std::size_t index, Type type, Fit fit = Fit::exact) {
    return target(operand(index), type, fit);
  }
  std::vector<Operand> sources(std::size_t index, Type type, Fit fit = Fit::exact);
  std::vector<Operand> targets(std::size_t index, Type type, Fit fit = Fit::exact);
  Operand constant(u64 bits, Type type) { return linker_.constant(bits, size_of(type) == 8); }
  Operand carry() { return registers_.carry(); }

  /// Completes `use` with the address in that operand.
  MemoryUse address(std::size_t index, MemoryUse use);
  /// The same from what stands between the brackets.
  MemoryUse address(const ptx::Operand& inner, MemoryUse use);
  /// A variable that passes an argument or a result.
  Slot call_slot(const ptx::Operand& named) const;
  std::optional<u64> function_address(std::string_view name) const {
    return linker_.module.function_address(name);
  }
  bool is_register(const ptx::Operand& named) const { return registers_.type_of(named.name).has_value(); }
  bool is_predicate(const ptx::Operand& named) const { return registers_.type_of(named.name) == Type::pred; }
  /// Adds a label, or each of a table, to the instruction's jumps.
  void jump_to(std::size_t index);

  Instruction& instruction() { return instruction_; }
  [[noreturn]] void refuse(std::string_view reason = {}) const;

 private:
  void decode_statement(const ptx::Statement& statement);
  void emit(Instruction instruction);
  bool is_read_too(std::string_view name) const;
  Operand fitted(Operand operand, Type type, Fit fit) const;
  Linker::Place place_of(const ptx::Operand& named) const;
  Operand evaluate(const ptx::Operand& from, Type type, Fit fit);
  /// A new register, which a helper instruction fills with what `compute` gives.
  Operand prepare(bool wide, std::function<Lanes<u64>(const Warp&)> compute);

  Linker& linker_;
  const ptx::Function& source_;
  Function& function_;
  RegisterFile registers_;

  const ptx::Statement* statement_ = nullptr;
  std::string_view name_;
  std::vector<std::string_view> modifiers_;
  Instruction instruction_;
};

}  // namespace anywarp::sim
