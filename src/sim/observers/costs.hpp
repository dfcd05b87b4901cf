#pragma once

#include "sim/code/kernel.hpp"

// What one request costs in an NVIDIA card's L1 cache.

namespace anywarp::sim {

inline constexpr u32 sector_bytes = 32;
inline constexpr u32 bank_bytes = 4;
inline constexpr u32 bank_count = 32;

/// A request costs the same if all its addresses move by a multiple of this.
inline u32 period_of(const MemoryUse& use, bool is_shared) {
  return is_shared ? std::max({use.bytes, use.merged_bytes, bank_bytes}) : sector_bytes;
}

struct Cost {
  u32 actual = 0;
  u32 ideal = 0;

  u32 excess() const { return actual - ideal; }
};

/// The aligned pieces of 32 bytes that the lanes touch. Ideally their bytes would lie side by side.
Cost count_sectors(const Lanes<u64>& addresses, Mask lanes, u32 bytes);

/// How the lanes of a shared access may be served together.
enum class Sharing : u8 {
  /// Lanes on one word are served at once.
  words,
  /// So are they, and if the lanes of a wide load read in pairs, twice as many go at a time.
  words_and_pairs,
  /// Each lane takes its own turn, as for an atomic.
  none,
};

/// Lanes go in groups that ask for 128 bytes. A group takes as many wavefronts as the most words in any bank.
Cost count_wavefronts(const Lanes<u64>& addresses, Mask lanes, u32 bytes, Sharing sharing);

/// The distance between most neighbouring lanes that differ, or zero if there is no such distance.
i64 usual_stride(const inspect::Request& request);

}  // namespace anywarp::sim
