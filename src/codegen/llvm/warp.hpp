#pragma once

#include <map>

#include "codegen/llvm/kernel.hpp"
#include "codegen/llvm/uniformity.hpp"

namespace anywarp::codegen::llvm_ir {

/// One value of the kernel, in all lanes of a warp. Its `Spread` says which parts exist.
template <class Part>
struct Parts {
  /// The first lane's value, unless it is varying.
  Part first{};
  /// If it is likely to be linear: whether it is.
  Part is_linear{};
  /// The vector, unless it is known to be linear.
  Part all{};
};
using Lanes = Parts<Operand>;

/// Prints the kernel's instructions for one warp. Where its lanes part, both paths run under a mask.
class Warp {
 public:
  /// A warp that fails a speculated test goes to `restart`.
  Warp(Kernel& kernel, const Uniformity& spreads, Label restart);

  void print();

 private:
  /// An open branch whose condition varies, or an open loop.
  struct Region {
    ir::Id opener;
    /// Where to go once no lane runs in it.
    Label when_empty{};
    /// For a loop: where a continue and a break lead, and the lanes that wait for its next round.
    Label next_round{};
    Label exit{};
    Cell continued{};
    /// A branch so short that its arms run even with no lane.
    bool is_flat = false;
    /// Whether a lane may have left it by a break, continue or stop.
    bool loses_lanes = false;
  };

  // warp.cpp: values.
  void print_instruction(ir::Id id);
  Lanes value(ir::Id id);
  Operand first(ir::Id id) { return value(id).first; }
  /// The whole vector.
  Operand vector(const Lanes& value, const Spread& spread);
  Operand vector(ir::Id id) { return vector(value(id), spreads_[id]); }
  void define(ir::Id id, const Lanes& value);
  /// Gives a variable, or a value that outlasts a barrier, its cells.
  void declare(ir::Id id);
  void assign(ir::Id variable, const Lanes& value, const Spread& spread, bool masked);
  Lanes compute(ir::Id id);
  Operand passes_test(ir::Id id, const Operand& result);
  Lanes shuffle(const ir::Instruction& instruction);

  // control.cpp: masks, branches and loops.
  void print_range(ir::Id begin, ir::Id end);
  void print_arms(ir::Id branch, const std::function<void()>& between);
  void print_uniform_branch(ir::Id branch);
  void print_divergent_branch(ir::Id branch);
  void print_loop(ir::Id loop);
  void print_exit(ir::Id exit);
  void print_barrier();
  bool can_flatten(ir::Id branch) const;
  /// Leaves the innermost region if no lane is running.
  void leave_if_empty(Expect expect = Expect::either);
  Expect expect_to_enter(ir::Id arm) const;
  Operand mask();
  void set_mask(const Operand& running) { code_.set(mask_, running); }
  /// A bit for each lane.
  Operand bits_of(const Operand& mask) { return code_.cast("bitcast", mask, Type::integer(lanes_)); }
  Operand any(const Operand& mask);
  Operand all(const Operand& mask);

  friend class Access;

  Kernel& kernel_;
  Function& code_;
  const ir::Program& program_;
  const ir::Nesting& nesting_;
  const Uniformity& spreads_;
  const unsigned lanes_;
  const Label restart_;

  std::vector<Lanes> values_;
  std::map<ir::Id, Parts<Cell>> cells_;
  std::vector<bool> outlasts_barrier_;
  /// What each `load_words` gave.
  std::map<ir::Id, std::vector<Lanes>> words_;

  /// The lanes that run. Outside flat branches there is always one.
  Cell mask_;
  /// Whether all lanes are known to run here.
  bool is_full_;
  /// The lanes that have not stopped.
  Cell alive_;
  std::vector<Region> regions_;
};

}  // namespace anywarp::codegen::llvm_ir
