#include "sim/machine/patterns.hpp"

#include "base/vectorised.hpp"

namespace anywarp::sim {

namespace {

template <class Cell>
[[gnu::always_inline]] inline bool has_distances(const Cell* row, const Lanes<Cell>& distances, Mask lanes) {
  const Cell first = row[std::countr_zero(lanes)];
  Cell differences = 0;
  const auto compare = [&](u32 lane) { differences |= (row[lane] - first) ^ distances[lane]; };
  if (lanes != all_lanes) for_each_lane(lanes, compare);
  for (u32 lane = 0; lanes == all_lanes && lane < warp_size; ++lane) compare(lane);
  return differences == 0;
}

}  // namespace

bool Pattern::fits(const void* row, bool wide, Mask lanes) const {
  return wide ? has_distances(static_cast<const u64*>(row), distances, lanes)
              : has_distances(static_cast<const u32*>(row), narrow_distances, lanes);
}

ANYWARP_VECTORISED void Pattern::measure() {
  i64 least = 0;
  i64 most = 0;
  u64 all = 0;
  for (const u64 distance : distances) {
    least = std::min(least, static_cast<i64>(distance));
    most = std::max(most, static_cast<i64>(distance));
    all |= distance;
  }
  const u64 step = distances[1] - distances[0];
  u64 differences = 0;
  for (u32 lane = 0; lane + 1 < warp_size; ++lane)
    differences |= (distances[lane + 1] - distances[lane]) ^ step;
  std::tie(lowest, highest, bits, is_kept) = std::tuple(least, most, all, false);
  stride = differences == 0 ? step : uneven;
}

const Pattern& Patterns::keep(Pattern& found, Habit& habit) {
  constexpr u32 most_changes = 64;
  constexpr std::size_t most_kept = 4096;
  found.measure();
  if (habit.changes == most_changes || kept_.size() == most_kept) return found;
  ++habit.changes;
  found.is_kept = true;
  std::ranges::copy(found.distances, found.narrow_distances.begin());
  habit.pattern = &*kept_.insert(found).first;
  return *habit.pattern;
}

}  // namespace anywarp::sim
