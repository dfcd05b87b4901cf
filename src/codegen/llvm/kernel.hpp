#pragma once

#include "codegen/llvm/function.hpp"
#include "codegen/llvm/target.hpp"
#include "ir/nesting.hpp"

namespace anywarp::codegen::llvm_ir {

/// The function that runs a kernel's blocks, as far as all warps of a block share it.
///
/// It runs one warp after another, each to its end. If the kernel has barriers, a warp runs to its next one
/// and notes where to resume, and the loop over the warps repeats until all have ended. What a warp needs
/// beyond a barrier lies in its frame, in the scratch memory.
class Kernel {
 public:
  Kernel(const ir::Program& kernel, const Target& chosen);

  std::string print();

  /// The value of a leaf, or for the thread's index that of the warp's first lane.
  Operand leaf(const ir::Instruction& instruction) const;
  /// The start of an array. Element `i` of a lane's own local array lies at `i * lanes + lane`.
  Operand array(u32 storage) const { return arrays_[storage]; }

  /// Whether this launch has given the thread its own copies of the arrays in `accumulates`.
  static Operand owns_accumulators() { return {bit, "%owns_accumulators"}; }

  /// Whether a warp may pause between these two instructions.
  bool pauses_between(ir::Id first, ir::Id last) const {
    return pauses_before_[last] != pauses_before_[first];
  }
  /// A cell of the warp's own. A lasting one keeps its value while the warp pauses.
  Cell cell(Type type, bool lasting);
  /// Lets the block's other warps reach this barrier. No register survives it.
  void pause();
  /// Counts so many instructions towards the next poll.
  void spend(u64 instructions);
  /// Where a warp goes when it ends.
  const Label& end_of_warp() const { return end_of_warp_; }

  const ir::Program& program;
  const Target& target;
  const ir::Usage usage;
  const ir::Nesting nesting;
  const std::vector<bool> accumulates;
  const unsigned threads;
  /// Threads in a vector. With one, all code is scalar.
  const unsigned lanes;
  const unsigned warps;
  /// Whether warps take turns between barriers.
  const bool pauses;
  Function code;

 private:
  /// A parameter of the function, and how the entry finds its value.
  void add_parameter(const Operand& parameter, const Operand& value, std::string_view attributes = {});
  void declare_slots();
  void declare_arrays();
  Operand declare_scratch(std::string_view name, std::size_t bytes);
  void print_block();
  void print_warp();

  /// Unpacks the arguments and calls `code`, whose parameters can then be `noalias`.
  Function entry_;
  std::vector<std::string> parameters_;
  std::vector<Operand> arguments_;
  std::string tables_;
  std::vector<Operand> arrays_;
  std::size_t scratch_bytes_ = 0;

  std::vector<u32> pauses_before_;
  std::vector<Label> resume_points_;
  Operand frame_;
  std::size_t frame_bytes_ = 0;
  std::string frame_addresses_;
  /// In the frame: the number of the warp's resume point.
  Cell resume_at_;
  Cell any_paused_;
  Cell budget_;
  Operand block_x_;
  Operand first_thread_;
  Label next_warp_;
  Label end_of_warp_;
  Label return_;
};

}  // namespace anywarp::codegen::llvm_ir
