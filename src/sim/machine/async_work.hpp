#pragma once

#include <deque>

#include "sim/code/kernel.hpp"

namespace anywarp::sim {

/// A warp's asynchronous operations, in the groups that it commits and waits for. A time is that of
/// `Ordering`, or zero in a launch that is not checked.
struct AsyncWork {
  /// A `cp.async` whose data has been read, and has yet to land.
  struct Copy {
    u32 pc;
    Mask lanes;
    Lanes<u64> addresses;
    Lanes<std::array<std::byte, 16>> data;
    /// The groups that each lane had committed before it.
    Lanes<u32> group;
  };

  /// A wgmma, by the number of its group, which starts at 1.
  struct Product {
    u32 group = 0;
    u32 pc = 0;
  };

  /// The latest wgmma whose result a register holds, and the latest that named the register itself.
  struct Register {
    Product result_of;
    Product operand_of;
  };

  std::deque<Copy> copies;
  Lanes<u32> copy_groups{};

  /// The lanes that have started a bulk store, and the time of each of their commits since.
  Mask storing = 0;
  Lanes<std::vector<u32>> store_commits;

  std::vector<u32> wgmma_commits;
  u32 wgmma_groups_ended = 0;
  bool has_wgmma_fence = false;
  /// As many as `Kernel::wgmma_registers`, once one is used.
  std::vector<Register> registers;
  /// What `setmaxnreg` has added to each thread's registers.
  i32 extra_registers = 0;
};

}  // namespace anywarp::sim
