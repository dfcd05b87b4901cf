#pragma once

#include "sim/observers/ordering.hpp"

namespace anywarp::sim {

class Block;
struct SharedPlace;

/// A barrier in shared memory. Its phase ends when it has had all its arrivals, and all the bytes that it was
/// told to expect. The functions report what the lane does wrong.
class Mbarrier {
 public:
  static constexpr u32 bytes = 8;

  static void initialise(Warp& warp, u32 lane, const SharedPlace& place, u32 count);
  /// The one at that place, or null after a fault.
  static Mbarrier* find(Warp& warp, u32 lane, const SharedPlace& place);
  /// It ends this object's life.
  void invalidate();

  /// Gives the phase in which it arrived. With `drops`, later phases expect so many fewer.
  u64 arrive(Warp& warp, u32 lane, u32 count, bool drops = false);
  void expect_bytes(Warp& warp, u32 lane, u32 count);
  void complete_bytes(Warp& warp, u32 lane, u32 count);
  /// Whether the latest phase of that parity has ended. At first, the odd one counts as ended.
  bool test(Warp& warp, u32 lane, u64 parity);

  /// In a launch that is checked: the agent of the TMA loads that complete on it.
  u32 agent() const;
  /// Lets the end of the current phase tell that all which this agent has done so far has ended.
  void cover(u32 other_agent);

 private:
  Mbarrier(Warp& warp, const SharedPlace& place, u32 count);

  void change_bytes(Warp& warp, u32 lane, i64 change);
  void end_phase_if_complete();
  std::string name() const;
  std::string describe_wait() const;

  Block* block_;
  u32 address_;
  i64 expected_;
  i64 missing_arrivals_;
  i64 missing_bytes_ = 0;
  u64 phase_ = 0;
  /// Whether some thread has seen the last phase end.
  bool was_awaited_ = true;
  Clock arriving_;
  Clock ended_;
  /// Who initialised it, when, and where.
  u32 maker_;
  u32 made_at_;
  u32 made_at_pc_;
};

}  // namespace anywarp::sim
