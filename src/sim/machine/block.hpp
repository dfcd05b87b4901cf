#pragma once

#include <set>

#include "sim/machine/async_work.hpp"
#include "sim/machine/barriers.hpp"
#include "sim/machine/grid.hpp"
#include "sim/machine/mbarrier.hpp"
#include "sim/observers/async_races.hpp"
#include "sim/observers/races.hpp"

namespace anywarp::sim {

class Cluster;

/// Thrown after a fault that ends the launch has been recorded.
struct Halt {};

/// The state of one block at a time: it is used again for others.
class Block {
 public:
  struct Turn {
    u64 steps = 0;
    /// False if it only polled memory.
    bool moved = false;

    void operator+=(const Turn& other) { *this = {steps + other.steps, moved || other.moved}; }
  };

  Block(Grid& launched, Cluster& parent, u32 cluster_rank, Observers& observers);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() = default;

  void start(u64 block_number);
  /// Gives each warp one turn.
  Turn run_round();
  bool done() const { return done_; }
  /// Such as "byte 16 of shared `tile`".
  std::string describe_shared(u32 address) const;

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
  Cluster& cluster;
  const u32 rank;
  const Kernel& kernel;
  Counters& counters;
  Patterns& patterns;
  u64 number = 0;
  /// Warp instructions since it started, which serve as its clock too.
  u64 steps = 0;
  std::vector<std::byte> shared;
  std::vector<Warp> warps;
  Barriers barriers;
  /// By their address.
  std::map<u32, Mbarrier> mbarriers;
  /// The addresses that `fence.proxy.tensormap` has acquired.
  std::set<u64> acquired_maps;
  /// For each warp, if the kernel is asynchronous.
  std::vector<AsyncWork> async_work;
  /// These are there only in a launch that is checked, and the last only if it could find something.
  Ordering* ordering;
  std::optional<Races> races;
  std::optional<AsyncRaces> async_races;

 private:
  Faults& faults_;
  bool done_ = true;
};

}  // namespace anywarp::sim
