#include "tiles/launch_plan.hpp"

#include <algorithm>

namespace anywarp::tiles {

Schedule<u32> LaunchPlan::schedule(Dim3 blocks) const {
  const auto narrow = [](u64 count) { return static_cast<u32>(count); };
  const auto divisor = [&](u64 value) {
    const Reciprocal reciprocal(value);
    return Divisor<u32>{narrow(value), reciprocal.multiplier, reciprocal.shift};
  };
  const u64 along_x = blocks.x / cluster;
  const u64 height = band == 0 ? along_x : std::min<u64>(ceil_div(band, cluster), along_x);
  return {{narrow(blocks.x), narrow(blocks.y), narrow(blocks.z)},
          narrow(along_x * blocks.y * blocks.z),
          divisor(along_x * blocks.y),
          divisor(height * blocks.y),
          divisor(height),
          divisor((along_x - 1) % height + 1)};
}

}  // namespace anywarp::tiles
