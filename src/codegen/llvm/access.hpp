#pragma once

#include <optional>

#include "codegen/llvm/warp.hpp"

namespace anywarp::codegen::llvm_ir {

/// Prints one load, store or atomic of a warp. Lanes that touch neighbouring memory share vector accesses.
class Access {
 public:
  Access(Warp& warp, ir::Id id);

  /// What it loaded: a value, one for each word, or nothing.
  std::vector<Lanes> print();

 private:
  using Vectors = std::vector<Operand>;

  // access.cpp
  /// The first lane's address, unless the index is varying.
  Operand first_address();
  /// Each lane's index, in the units of `instruction_.source`.
  Operand indices();
  /// Elements from one lane's access to the next, if vector accesses can serve them.
  std::optional<int> regular_step() const;
  bool can_mask() const;
  /// Takes `regular` in the warps that it suits, and `scattered` in the others.
  Vectors dispatch(bool needs_all_lanes, const Function::Path& regular, const Function::Path& scattered);

  Vectors load();
  Vectors load_regular(int step);
  Vectors load_scattered();
  Vectors load_lane_by_lane();
  void store(const Vectors& values);
  void store_regular(int step, const Vectors& values);
  void store_scattered(const Vectors& values);
  void prefetch();
  /// Of the value in register, the bits that go to memory.
  Operand narrowed(const Operand& value);
  Operand widened(const Operand& loaded);
  /// The highest lane that runs.
  Operand last_lane();

  // atomic.cpp
  /// Calls `visit(address, operands)` for each running lane in turn, and gathers what it returns.
  using VisitLane = std::function<Operand(const Operand&, std::span<const Operand>)>;
  Operand for_each_lane(const Vectors& operands, const VisitLane& visit);
  Lanes atomic();
  Operand add_as_one(const Operand& addends);
  Operand atomic_of_one(const Operand& address, std::span<const Operand> operands);
  Operand locked(const Operand& address, std::span<const Operand> operands);

  Warp& warp_;
  Function& code_;
  const ir::Instruction& instruction_;
  const InstructionSet& instructions_;
  const ir::Space space_;
  const unsigned lanes_;
  /// What the index counts.
  const Type unit_;
  /// What a lane moves: so many adjacent elements.
  const Type element_;
  const int count_;
  const Operand base_;
  const Lanes index_;
  const Spread index_spread_;
  /// Whether each lane has an array of its own, interleaved with the others'.
  const bool is_interleaved_;
};

/// Lanes that are masked off give zero.
Operand gather(Function& code, Type element, const Operand& addresses, const Operand& mask);

}  // namespace anywarp::codegen::llvm_ir
