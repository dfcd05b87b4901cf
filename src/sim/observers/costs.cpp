#include "sim/observers/costs.hpp"

#include <algorithm>
#include <span>

namespace anywarp::sim {
namespace {

/// The addresses of some lanes, in units of `unit` and in order.
class Sorted {
 public:
  Sorted(const Lanes<u64>& addresses, Mask lanes, u32 unit) {
    for_each_lane(lanes, [&](u32 lane) { values_[count_++] = addresses[lane] >> std::countr_zero(unit); });
    if (!std::ranges::is_sorted(all())) std::ranges::sort(all());
  }

  std::span<u64> all() { return {values_.data(), count_}; }
  std::span<u64> distinct() {
    count_ -= std::ranges::unique(all()).size();
    return all();
  }

 private:
  Lanes<u64> values_{};
  std::size_t count_ = 0;
};

bool read_in_pairs(const Lanes<u64>& addresses, Mask lanes, u32 distance) {
  bool paired = true;
  for_each_lane(lanes, [&](u32 lane) {
    const u32 partner = lane ^ distance;
    paired &= (lanes >> partner & 1) == 0 || addresses[partner] == addresses[lane];
  });
  return paired;
}

}  // namespace

Cost count_sectors(const Lanes<u64>& addresses, Mask lanes, u32 bytes) {
  Sorted sorted(addresses, lanes, 1);
  const std::span<u64> starts = sorted.distinct();
  Cost cost{0, static_cast<u32>(ceil_div(starts.size() * bytes, sector_bytes))};
  for (std::size_t i = 0; i < starts.size(); ++i)
    cost.actual += i == 0 || starts[i] / sector_bytes != starts[i - 1] / sector_bytes ? 1 : 0;
  return cost;
}

Cost count_wavefronts(const Lanes<u64>& addresses, Mask lanes, u32 bytes, Sharing sharing) {
  const u32 unit = std::max(bytes, bank_bytes);
  const u32 places = bank_count * bank_bytes / unit;
  const bool paired = sharing == Sharing::words_and_pairs && places < warp_size &&
                      (read_in_pairs(addresses, lanes, 1) || read_in_pairs(addresses, lanes, 2));
  const u32 group = paired ? 2 * places : places;
  Cost cost;
  for (u32 first = 0; first < warp_size; first += group) {
    Sorted sorted(addresses, lanes & low_bits(group) << first, unit);
    const std::span<u64> units = sharing == Sharing::none ? sorted.all() : sorted.distinct();
    std::array<u32, bank_count> in_bank{};
    u32 most_in_a_bank = 0;
    u32 most_alike = 0;
    for (u32 i = 0, alike = 0; i < units.size(); ++i) {
      alike = i > 0 && units[i] == units[i - 1] ? alike + 1 : 1;
      most_alike = std::max(most_alike, alike);
      most_in_a_bank = std::max(most_in_a_bank, ++in_bank[units[i] & (places - 1)]);
    }
    cost.actual += most_in_a_bank;
    // Nsight Compute calls no pairing ideal that two groups of lanes would match.
    cost.ideal += paired ? std::min(most_in_a_bank, 2U) : most_alike;
  }
  return cost;
}

i64 usual_stride(const inspect::Request& request) {
  Lanes<i64> all{};
  std::size_t count = 0;
  i64 previous = -1;
  for (const i64 offset : request.offsets) {
    if (offset < 0) continue;
    if (previous >= 0 && offset != previous) all[count++] = offset - previous;
    previous = offset;
  }
  // What more than half of them are is their median.
  const std::span steps(all.data(), count);
  std::ranges::nth_element(steps, steps.begin() + count / 2);
  return 2 * static_cast<std::size_t>(std::ranges::count(steps, all[count / 2])) > count ? all[count / 2] : 0;
}

}  // namespace anywarp::sim
