#pragma once

#include <vector>

#include "ir/nesting.hpp"

// Finds what the lanes of a warp have in common, so that it can stay in scalar registers.

namespace anywarp::codegen::llvm_ir {

/// How a value differs between the running lanes of a warp.
struct Spread {
  enum class Kind : u8 {
    linear,  ///< Lane `i` holds `first + i * stride`. With no stride, the value is uniform.
    likely,  ///< It is linear in most warps, as `min(i, n)` is, and a scalar test tells whether in this one.
    varying,
  };

  bool is_uniform() const { return kind == Kind::linear && stride == 0; }
  bool is_varying() const { return kind == Kind::varying; }
  friend bool operator==(const Spread&, const Spread&) = default;

  Kind kind = Kind::varying;
  i64 stride = 0;
  /// `first` is a multiple of 2 to this power.
  unsigned alignment = 0;
};

/// What a `likely` result must pass, beyond its operands' own tests.
enum class Test : u8 {
  none,
  /// The operation is monotonic in its one operand with a stride, so its first and last lanes tell.
  ends,
  /// A select takes this arm, the other having another spread.
  first_arm,
  second_arm,
};

/// In which ways the lanes of a warp can part within a loop.
struct LoopDivergence {
  bool any() const { return breaks || stops || first_continue != ir::none; }

  bool breaks = false;
  bool stops = false;
  ir::Id first_continue = ir::none;
};

class Uniformity {
 public:
  /// With `speculates`, a value that is likely to be linear counts as linear while the warp has changed no
  /// memory yet. A warp that fails such a test must start again in code that does not speculate.
  Uniformity(const ir::Program& program, const ir::Nesting& nesting, unsigned lanes, bool speculates);

  const Spread& operator[](ir::Id id) const { return spreads_[id]; }
  Test test(ir::Id id) const { return tests_[id]; }
  /// Whether a warp restarts if that test fails.
  bool is_speculated(ir::Id id) const {
    return tests_[id] != Test::none && spreads_[id].kind == Spread::Kind::linear;
  }
  const LoopDivergence& loop(ir::Id opener) const { return loops_[opener]; }
  /// Whether other lanes may have to go on after some have taken this break, continue or stop.
  bool exit_diverges(ir::Id exit) const;
  /// Whether lanes that miss this assignment may still read the variable.
  bool is_masked(ir::Id assignment) const;

 private:
  /// One pass over the program. False once nothing changes.
  bool refine(bool speculates);
  Spread derive(ir::Id id);
  Spread derive_arithmetic(ir::Id id);
  Spread derive_select(ir::Id id);
  bool note_exit(ir::Id exit);
  bool is_divergent_arm(ir::Id region) const;

  const ir::Program& program_;
  const ir::Nesting& nesting_;
  unsigned lanes_;
  std::vector<Spread> spreads_;
  std::vector<Test> tests_;
  std::vector<LoopDivergence> loops_;
  /// For a variable, the last place at which it must hold its value.
  std::vector<ir::Id> live_until_;
  bool first_pass_ = true;
};

}  // namespace anywarp::codegen::llvm_ir
