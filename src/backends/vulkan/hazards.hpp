#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include "base/integer.hpp"

namespace anywarp::backends::vulkan {

/// A set of the kinds of command that barriers tell apart.
using Stages = unsigned;
inline constexpr Stages compute_stage = 1;
inline constexpr Stages transfer_stage = 2;
inline constexpr Stages ray_stages = 4;
inline constexpr Stages all_stages = compute_stage | transfer_stage | ray_stages;

/// Device addresses that a command reads or writes. The default is a write to all of them.
struct Access {
  u64 begin = 0;
  u64 end = ~u64{0};
  bool writes = true;

  bool conflicts_with(const Access& other) const {
    return (writes || other.writes) && begin < other.end && other.begin < end;
  }
};

/// Tells which commands of a queue need a barrier before them, and how wide it must be.
class Hazards {
 public:
  /// Takes the next command, which runs in `stages`. Gives the stages from which a barrier to those must come
  /// before it, or none.
  Stages admit(Stages stages, std::span<const Access> accesses) {
    Stages awaited = 0;
    for (std::size_t stage = 0; stage < unordered_.size(); ++stage) {
      Unordered& earlier = unordered_[stage];
      if ((stages >> stage & 1) != 0 && earlier.conflict_with(accesses)) {
        awaited |= std::exchange(earlier.stages, 0);
        earlier.accesses.clear();
      }
      earlier.add(stages, accesses);
    }
    return awaited;
  }

  /// Makes the next command of any kind wait for all so far, even if they share no memory.
  void order_all() {
    for (Unordered& earlier : unordered_) {
      if (earlier.stages != 0) earlier.accesses.assign(1, Access{});
    }
  }

 private:
  /// The commands that no barrier has yet put before later ones of one stage.
  struct Unordered {
    Stages stages = 0;
    std::vector<Access> accesses;

    bool conflict_with(std::span<const Access> later) const {
      return std::ranges::find_first_of(accesses, later, &Access::conflicts_with) != accesses.end();
    }

    void add(Stages own, std::span<const Access> more) {
      constexpr std::size_t most = 128;  // Past it, one barrier costs less than the search.
      stages |= own;
      accesses.insert(accesses.end(), more.begin(), more.end());
      if (accesses.size() > most) accesses.assign(1, Access{});
    }
  };

  std::array<Unordered, 3> unordered_;
};

}  // namespace anywarp::backends::vulkan
