#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "anywarp/dim3.hpp"
#include "anywarp/occupancy.hpp"

// What the inspector finds when it runs kernels on its simulated GPU. docs/inspector.md defines the figures.

namespace anywarp::inspect {

struct Counters {
  /// Of PTX, one for each warp that runs it; and one for each lane that takes part.
  std::uint64_t warp_instructions = 0;
  std::uint64_t thread_instructions = 0;
  std::uint64_t flops = 0;
  std::uint64_t branches = 0;
  std::uint64_t divergent_branches = 0;
  std::uint64_t global_load_requests = 0;
  std::uint64_t global_load_sectors = 0;
  std::uint64_t global_load_sectors_ideal = 0;
  std::uint64_t global_store_requests = 0;
  std::uint64_t global_store_sectors = 0;
  std::uint64_t global_store_sectors_ideal = 0;
  std::uint64_t global_atomic_requests = 0;
  std::uint64_t global_atomic_sectors = 0;
  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;
  std::uint64_t shared_wavefronts_ideal = 0;
  std::uint64_t local_requests = 0;

  std::uint64_t sectors() const { return global_load_sectors + global_store_sectors; }
  std::uint64_t ideal_sectors() const { return global_load_sectors_ideal + global_store_sectors_ideal; }
  std::uint64_t excess_sectors() const { return sectors() - ideal_sectors(); }
  std::uint64_t bank_conflicts() const { return shared_wavefronts - shared_wavefronts_ideal; }
  /// The mean, of 32.
  double active_lanes() const;
  /// FLOPs for each byte of the sectors that were requested.
  double arithmetic_intensity() const;

  Counters& operator+=(const Counters& other);
  friend bool operator==(const Counters&, const Counters&) = default;
};

struct SourceLine {
  std::string file;
  unsigned line = 0;

  friend auto operator<=>(const SourceLine&, const SourceLine&) = default;
};

/// One warp's access.
struct Request {
  unsigned bytes = 0;
  /// From the start of the allocation or the shared array. An idle lane has -1.
  std::array<std::int64_t, 32> offsets{};
  /// Sectors or wavefronts.
  unsigned cost = 0;
  unsigned ideal = 0;
};

struct Line {
  SourceLine where;
  Counters counters{};
  /// The requests that were furthest from the ideal, if any fell short of it.
  std::optional<Request> worst_global{};
  std::optional<Request> worst_shared{};
};

/// Something slow.
struct Finding {
  /// "uncoalesced", "bank-conflict", "divergence", "idle-lanes", "local-memory", "spills" or "occupancy".
  std::string kind;
  SourceLine where;
  /// In sectors, wavefronts or warp instructions, each of which takes about a cycle.
  double waste = 0;
  std::string message;
};

/// Something wrong. The block and the thread are those of its first occurrence.
struct Fault {
  /// "out-of-bounds", "misaligned", "unwritten-read", "race", "divergent-barrier", "deadlock", "step-limit",
  /// "assert", "trap", "missing-fence", "absent-block", "bad-mbarrier", "bad-tma" or "bad-launch"; or on the
  /// host "bad-copy", "bad-memset" or "bad-free".
  std::string kind;
  SourceLine where;
  /// The other access of a race, or the other place of a barrier.
  std::optional<SourceLine> other{};
  Dim3 block{};
  Dim3 thread{};
  std::uint64_t count = 0;
  std::string message{};
};

/// What ptxas gives a kernel.
struct Resources {
  unsigned registers = 0;
  unsigned spill_store_bytes = 0;
  unsigned spill_load_bytes = 0;
};

struct Launch {
  /// Without its parameters.
  std::string kernel;
  std::string gpu{};
  Dim3 grid{};
  Dim3 block{};
  std::size_t shared_bytes = 0;
  /// If it is not zero, only so many blocks ran, and the counters are scaled up from theirs.
  std::uint64_t sampled_blocks = 0;
  /// False if the options passed over it. Then it is here for a fault, and has no counters.
  bool inspected = true;
  /// False if a fault ended it early.
  bool finished = true;
  /// Whether the wavefronts rest on the models of merged and of wide accesses.
  bool shared_is_modelled = false;
  /// Absent where there was no ptxas to ask.
  std::optional<Resources> resources{};
  Counters counters{};
  std::vector<Line> lines{};
  /// The most wasteful first.
  std::vector<Finding> findings{};
  std::vector<Fault> faults{};

  std::optional<Occupancy> occupancy() const;
};

struct Report {
  std::vector<Launch> launches;
  /// Calls of the CUDA runtime that were wrong, one for each kind and line. Their block and thread are zero.
  std::vector<Fault> host_faults{};

  /// For a terminal. Of several launches of one kernel, it shows the most wasteful, and all faults.
  std::string text() const;
  std::string json() const;
  /// One page that needs no other file. It reads the source files that the lines name.
  std::string html() const;
  static Report from_json(const std::string& text);
};

}  // namespace anywarp::inspect
