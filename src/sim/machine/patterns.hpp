#pragma once

#include <set>

#include "sim/code/kernel.hpp"

// Most instructions repeat one pattern of addresses, at other places. Whatever is known of a pattern is
// worked out once: its extent, how to move it, and what it costs.

namespace anywarp::sim {

struct Pattern {
  static constexpr u64 uneven = u64{1} << 63;

  /// From the first active lane's address. An idle lane has zero.
  Lanes<u64> distances;
  /// The same for addresses of 32 bits.
  Lanes<u32> narrow_distances;
  i64 lowest;
  i64 highest;
  /// All distances, or-ed together.
  u64 bits;
  /// Between all neighbouring lanes, or else `uneven`.
  u64 stride;
  /// Whether it lasts as long as the launch.
  bool is_kept;

  /// Whether the active lanes of a row of addresses have it.
  bool fits(const void* row, bool wide, Mask lanes) const;
  /// Sets the rest from `distances`.
  void measure();
  friend bool operator<(const Pattern& a, const Pattern& b) { return a.distances < b.distances; }
};

class Patterns {
 public:
  /// What an instruction did last.
  struct Habit {
    const Pattern* pattern = nullptr;
    u32 changes = 0;
    u64 polled_address = 0;
    /// For a load, the next request is as good, and costs the same, if it has that pattern and these lanes,
    /// and its first address lies up to `room` above `least`, at the same place in a sector or a word.
    Mask lanes = 0;
    u64 least = 0;
    u64 room = 0;
    u32 period = 0;
    u32 phase = 0;
    /// Such requests that have yet to be counted.
    u64 repeats = 0;
  };

  explicit Patterns(const Kernel& kernel) : habits(kernel.accesses + 1) {}

  /// Measures `found`, and gives a lasting one like it. For an instruction that seems random, it gives
  /// `found` itself.
  const Pattern& keep(Pattern& found, Habit& habit);

  /// By `Instruction::access`.
  std::vector<Habit> habits;

 private:
  std::set<Pattern> kept_;
};

}  // namespace anywarp::sim
