#pragma once

#include "sim/observers/ordering.hpp"

namespace anywarp::sim {

class Block;

/// Finds the races in a block's shared memory that involve `cp.async`, TMA, wgmma or another block of the
/// cluster. Unlike those of `Races`, such accesses are not ended by the block's barrier. A warp counts as one
/// thread here.
class AsyncRaces {
 public:
  enum class Actor : u8 { thread, cp_async, tma, wgmma };

  struct Use {
    /// The time of a `cp.async` that no wait has covered yet.
    static constexpr u32 in_flight = ~u32{0};

    /// What that lane of the warp starts now. The operation has ended once `ended_by` is known to have passed
    /// this time.
    Use(const Warp& warp, u32 lane, Actor by, u32 ended_by, bool is_write);

    u32 agent;
    u32 time;
    u32 pc;
    u16 thread;
    /// A bit for each byte of a cell.
    u16 bytes = 0;
    u8 rank;
    Actor actor;
    bool writes;
    bool is_atomic = false;
  };

  explicit AsyncRaces(Block& block);
  void start();

  /// Checks a use of these bytes, which the warp starts, and remembers it.
  void check(const Warp& warp, Use use, u32 address, u32 bytes);
  /// Remembers a write that was checked when it started.
  void land(Use use, u32 address, u32 bytes);
  /// Notes a use that needs this block to be running: it must have started, and must not exit before the end.
  void visit(const Warp& warp, const Use& use);
  /// Call it when the block's last thread has exited.
  void finish();

 private:
  static constexpr u32 cell_bytes = 16;
  using Cell = std::vector<Use>;

  template <class Visit>
  void for_each_cell(Use& use, u32 address, u32 bytes, Visit visit);
  void compare(const Warp& warp, const Use& earlier, const Use& later, u32 cell);
  static void remember(Cell& cell, const Use& use);
  std::string name_of(const Use& use) const;

  Block& block_;
  Ordering& ordering_;
  std::vector<Cell> cells_;
  /// Each agent's latest.
  std::map<u32, Use> visits_;
};

}  // namespace anywarp::sim
