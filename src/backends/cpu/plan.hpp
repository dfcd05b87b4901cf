#pragma once

#include <vector>

#include "backends/cpu/kernel.hpp"
#include "ir/lane_loop.hpp"
#include "ir/nesting.hpp"

namespace anywarp::backends::cpu {

/// An instruction, with what the evaluator would otherwise work out at each visit.
struct Step : ir::Instruction {
  ir::LaneLoop loop = nullptr;
  /// The row of the frame that holds its result. Values that are never live together share one.
  u32 row = 0;
  /// For a marker of a branch or loop, the one that it pairs with: if -> else -> end, and begin <-> end.
  ir::Id partner = ir::none;
  /// The marker at which the enclosing branch or loop ends, for when no thread is left in it.
  ir::Id exit = ir::none;
  /// The nesting of the branch or loop that a control instruction belongs to, from 1.
  u8 depth = 0;
  /// For a launch value or a global access, its slot.
  u32 slot = 0;
};

/// A kernel, prepared for the evaluator.
struct Plan : Kernel {
  Plan(const driver::KernelSource& source, const Capabilities& device);

  void run(Dim3 blocks, std::span<const driver::Argument> arguments) const override;

  std::vector<Step> steps;
  /// A cooperative matrix is an array of one lane's components here, each in a word.
  std::vector<ir::Storage> storages;
  /// Where each shared, local or constant array starts in a frame's memory.
  std::vector<std::size_t> storage_offsets;
  std::size_t storage_bytes = 0;
  u32 rows = 0;
  u32 threads;
  u32 lanes;
  bool has_loops = false;
  bool has_cooperative_matrices = false;

 private:
  void require_listed(const Step& product, const MatrixTypes& matrices) const;
  void link_control(const ir::Nesting& nesting);
  void assign_rows(const ir::Nesting& nesting);
};

}  // namespace anywarp::backends::cpu
