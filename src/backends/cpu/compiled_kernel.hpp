#pragma once

#include "backends/cpu/compiler.hpp"
#include "backends/cpu/kernel.hpp"
#include "backends/cpu/private_sums.hpp"

namespace anywarp::backends::cpu {

/// Runs a kernel's machine code over a grid: on the calling thread if that is short, and else on the pool.
class CompiledKernel : public Kernel {
 public:
  CompiledKernel(const driver::KernelSource& source, const std::string& object);

  void run(Dim3 blocks, std::span<const driver::Argument> arguments) const override;

 private:
  class Worker;

  const MachineCode code_;
  const Accumulators accumulators_;
  /// Whether a loop reads memory that another block may be about to write.
  bool may_wait_ = false;
  /// Blocks that a thread takes between two chances to be interrupted.
  u64 longest_batch_;
  /// What the last launch took on one thread. It predicts the next.
  mutable std::atomic<double> seconds_per_block_ = 1;
};

}  // namespace anywarp::backends::cpu
