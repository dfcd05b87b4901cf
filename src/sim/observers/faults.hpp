#pragma once

#include "sim/code/kernel.hpp"

namespace anywarp::sim {

enum class FaultKind : u8 {
  out_of_bounds,
  misaligned,
  bad_mbarrier,
  divergent_barrier,
  race,
  missing_fence,
  absent_block,
  unwritten_read,
  // These end the launch.
  bad_tma,
  deadlock,
  step_limit,
  assertion,
  trap,
};

/// One entry for each kind of fault at each instruction, however often it occurs.
class Faults {
 public:
  struct Key {
    FaultKind kind;
    u32 pc;
    std::optional<u32> other;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  /// It describes the first occurrence in the lowest block, so the host's threads do not change it.
  struct Entry {
    u64 count = 0;
    u64 block = ~u64{0};
    u32 thread = 0;
    std::string message{};
  };

  /// Gives the entry if this occurrence is the one to describe.
  Entry* count(const Key& key, u64 block, u32 thread) {
    Entry& entry = entries[key];
    ++entry.count;
    if (block >= entry.block) return nullptr;
    entry.block = block;
    entry.thread = thread;
    return &entry;
  }

  void add(const Faults& others) {
    for (const auto& [key, other] : others.entries) {
      Entry& entry = entries[key];
      const u64 total = entry.count + other.count;
      if (other.block < entry.block) entry = other;
      entry.count = total;
    }
  }

  std::map<Key, Entry> entries;
};

}  // namespace anywarp::sim
