#pragma once

#include <deque>

#include "sim/machine/barriers.hpp"
#include "sim/machine/grid.hpp"

namespace anywarp::sim {

/// Thrown after a fault that ends the launch has been recorded.
struct Halt {};

/// A `cp.async` whose data has been read, and has yet to land.
struct AsyncCopy {
  u32 pc;
  Mask lanes;
  Lanes<u64> addresses;
  Lanes<std::array<std::byte, 16>> data;
  /// The groups that each lane had committed before it.
  Lanes<u32> group;
};

struct AsyncCopies {
  std::deque<AsyncCopy> pending;
  Lanes<u32> committed{};
};

/// An `mbarrier`.
struct PhaseBarrier {
  u32 expected = 0;
  i64 missing = 0;
  u64 phase = 0;
  Races::Clock arriving{};
  Races::Clock ended{};
};

/// The state of one block at a time: it is used again for others.
class Block {
 public:
  struct Turn {
    u64 steps = 0;
    /// False if it only polled memory.
    bool moved = false;

    void operator+=(const Turn& other) { *this = {steps + other.steps, moved || other.moved}; }
  };

  Block(Grid& launched, Observers& observers);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  void start(u64 block_number);
  /// Lets the warps take turns for a while.
  Turn run();
  bool done() const { return done_; }
  /// For a block that polls, when nothing else is left to run.
  [[noreturn]] void give_up_waiting();

  /// `describe` gives the message, and is called only for the first such fault.
  template <class Describe>
  void report(const Faults::Key& key, u32 thread, Describe describe) {
    if (Faults::Entry* entry = faults_.count(key, number, thread)) entry->message = describe();
  }
  template <class Describe>
  void report(FaultKind kind, const Warp& warp, u32 lane, std::optional<u32> other, Describe describe) {
    report({kind, warp.pc, other}, warp.thread(lane), describe);
  }
  [[noreturn]] void halt(FaultKind kind, const Warp& warp, u32 lane, const std::string& message);

  Grid& grid;
  const Kernel& kernel;
  Counters& counters;
  Patterns& patterns;
  u64 number = 0;
  /// Warp instructions since it started, which serve as its clock too.
  u64 steps = 0;
  /// Those at the same address as before, less the others.
  i64 repeated_polls = 0;
  std::vector<std::byte> shared;
  std::vector<Warp> warps;
  Barriers barriers;
  std::map<u64, PhaseBarrier> phase_barriers;
  /// For each warp.
  std::vector<AsyncCopies> copies;
  /// Only in a launch that is observed.
  std::optional<Races> races;

 private:
  [[noreturn]] void halt_at(const std::function<bool(const Path&)>& prefers, FaultKind kind,
                            const std::string& message);

  Faults& faults_;
  u64 steps_moving_ = 0;
  bool done_ = true;
};

}  // namespace anywarp::sim
