#pragma once

#include "sim/observers/costs.hpp"

namespace anywarp::sim {

class Access;
struct Pattern;

/// What each instruction did.
class Counters {
 public:
  struct Site {
    u64 runs = 0;
    u64 lanes = 0;
    /// For a branch: the runs that split the warp, those of them under another such branch, and the lanes
    /// that then sat idle.
    u64 divergent = 0;
    u64 nested = 0;
    u64 idle_lanes = 0;
  };

  /// An instruction's requests to one kind of memory.
  struct Traffic {
    u64 requests = 0;
    u64 cost = 0;
    u64 ideal = 0;
    std::optional<inspect::Request> worst{};
    /// Whether its wasteful requests differ in their stride.
    bool stride_varies = false;

    void keep_if_worse(const inspect::Request& request);
  };

  struct Requests {
    Traffic global;
    Traffic shared;
    u64 local = 0;
  };

  explicit Counters(const Kernel& kernel)
      : sites(kernel.code.size()), requests(kernel.accesses), latest_(kernel.accesses) {}

  void count(const Access& access);
  /// Counts the last request of an instruction again.
  void repeat(u32 access, u64 times);
  void add(const Counters& other);

  /// By `pc`, and by `Instruction::access`.
  std::vector<Site> sites;
  std::vector<Requests> requests;

 private:
  /// An instruction's last request, and what any like it costs.
  struct Known {
    const Pattern* pattern = nullptr;
    Mask lanes = 0;
    /// Within a sector, or a word of shared memory.
    u32 start = 0;
    bool is_shared = false;
    Cost cost;
  };

  void count(const Access& access, bool is_shared);
  static Cost find_cost(const Access& access, bool is_shared, u32 bytes, Traffic& traffic);

  std::vector<Known> latest_;
};

}  // namespace anywarp::sim
