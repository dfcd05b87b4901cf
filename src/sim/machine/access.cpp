#include "sim/machine/access.hpp"

#include "base/fail.hpp"
#include "base/vectorised.hpp"
#include "sim/code/module.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// What a lane with no good address reads.
alignas(64) constexpr std::array<std::byte, 64> zeros{};

/// Takes the window off a generic address.
Space resolve(Space space, u64& address) {
  if (space != Space::generic) return space == Space::shared || space == Space::local ? space : Space::global;
  const u64 window = address & ~(window_bytes - 1);
  if (window != shared_window && window != local_window) return Space::global;
  address -= window;
  return window == shared_window ? Space::shared : Space::local;
}

/// The one that holds the bytes, if any does, and else the nearest.
Region region_for(const Warp& warp, Space space, u64 address) {
  if (space == Space::local) return {0, warp.frame().stack_end()};
  const std::span regions(space == Space::shared ? warp.block.grid.shared : warp.block.grid.global->regions);
  const Region& before = nearest_region(regions, address);
  if (before.holds(address, 1)) return before;
  if (space == Space::global) {
    if (const auto since_launch = GlobalMemory::instance().find(address)) return *since_launch;
  }
  const bool next_is_nearer = &before != &regions.back() && address > before.begin &&
                              (&before)[1].begin - address < address - before.begin - before.bytes;
  return next_is_nearer ? (&before)[1] : before;
}

std::byte* host_address(Warp& warp, u32 lane, Space space, u64 address) {
  if (space == Space::global) return std::bit_cast<std::byte*>(address);
  return (space == Space::shared ? warp.block.shared : warp.stacks[lane]).data() + address;
}

std::string_view verb_of(const MemoryUse& use) {
  return use.kind == MemoryUse::Kind::load ? "read" : use.kind == MemoryUse::Kind::store ? "write" : "atomic";
}

template <class Cell>
bool find_distances(const Cell* __restrict row, u32 first_lane, const u64* __restrict before,
                    u64* __restrict distances) {
  const Cell first = row[first_lane];
  u64 differences = 0;
  for (u32 lane = 0; lane < warp_size; ++lane) {
    distances[lane] = static_cast<u64>(static_cast<std::make_signed_t<Cell>>(row[lane] - first));
    differences |= distances[lane] ^ before[lane];
  }
  return differences == 0;
}

/// Tells whether they are the same as `before`.
ANYWARP_VECTORISED bool find_distances(const void* row, bool wide, u32 first_lane, const u64* before,
                                       u64* distances) {
  return wide ? find_distances(static_cast<const u64*>(row), first_lane, before, distances)
              : find_distances(static_cast<const u32*>(row), first_lane, before, distances);
}

}  // namespace

Access::Access(Warp& by, const MemoryUse& how) : warp(by), use(how) {
  locate(warp.read<u32>(use.base), use.base.wide, use.offset);
}

Access::Access(Warp& by, const MemoryUse& how, const Lanes<u64>& at) : warp(by), use(how) {
  locate(at.data(), true, 0);
}

// Idle lanes take an active lane's address, so that loops can run over all 32.
void Access::locate(const void* row, bool wide, u64 offset) {
  static constexpr Lanes<u64> none{};
  Patterns::Habit& habit = warp.block.patterns.habits[warp.instruction().access];
  const u32 lane = std::countr_zero(warp.active);
  first = wide ? static_cast<const u64*>(row)[lane] + offset
               : static_cast<u32>(static_cast<const u32*>(row)[lane] + offset);
  const Lanes<u64>& before = habit.pattern != nullptr ? habit.pattern->distances : none;
  bool repeats = find_distances(row, wide, lane, before.data(), own_.distances.data());
  if (warp.active != all_lanes) {
    for_each_lane(~warp.active, [&](u32 idle) { own_.distances[idle] = 0; });
    repeats = own_.distances == before;
  }
  pattern = repeats && habit.pattern != nullptr ? habit.pattern : &warp.block.patterns.keep(own_, habit);
  habit.lanes = 0;
  if (!locate_in_one_region()) locate_each_lane();
}

bool Access::locate_in_one_region() {
  u64 start = first;
  const Space space = resolve(use.space, start);
  if (space == Space::local || ((start | pattern->bits) & (use.bytes - 1)) != 0) return false;
  const Grid& grid = warp.block.grid;
  const Region& region = nearest_region(space == Space::shared ? grid.shared : grid.global->regions, start);
  const auto holds = [&](i64 distance) { return region.holds(start + distance, use.bytes); };
  if (!holds(0) || !holds(pattern->lowest) || !holds(pattern->highest)) return false;
  region_ = &region;
  first = start;
  (space == Space::shared ? shared : global) = warp.active;
  origin_ = reinterpret_cast<u64>(host_address(warp, 0, space, start));
  places_ = pattern->distances.data();
  return true;
}

void Access::locate_each_lane() {
  own_.distances = addresses();
  own_.is_kept = false;
  own_.lowest = 0;
  own_.highest = std::ssize(warp.block.shared) - 1;
  pattern = &own_;
  first = 0;
  places_ = own_places_.data();
  own_places_.fill(reinterpret_cast<u64>(zeros.data()));
  for_each_lane(warp.active, [&](u32 lane) { locate_lane(lane); });
}

Lanes<u64> Access::addresses() const {
  Lanes<u64> all;
  for (u32 lane = 0; lane < warp_size; ++lane) all[lane] = address(lane);
  return all;
}

void Access::locate_lane(u32 lane) {
  u64& address = own_.distances[lane];
  const Space space = resolve(use.space, address);
  const Region region = region_for(warp, space, address);
  if (!region.holds(address, use.bytes)) return report_outside(lane, space, region);
  if (address % use.bytes != 0) {
    return warp.block.report(FaultKind::misaligned, warp, lane, std::nullopt, [&] {
      return fmt::format("{} of {} bytes at byte {} of {}, which is not a multiple of {}", verb_of(use),
                         use.bytes, address - region.begin, describe(region, space), use.bytes);
    });
  }
  (space == Space::shared ? shared : space == Space::local ? local : global) |= 1U << lane;
  own_places_[lane] = reinterpret_cast<u64>(host_address(warp, lane, space, address));
}

void Access::report_outside(u32 lane, Space space, const Region& nearest) {
  warp.block.report(FaultKind::out_of_bounds, warp, lane, std::nullopt, [&] {
    constexpr i64 far = 16 << 20;
    const auto offset = static_cast<i64>(address(lane) - nearest.begin);
    if (space == Space::global && (offset < -far || offset > static_cast<i64>(nearest.bytes) + far)) {
      return fmt::format(
          "{} of {} bytes at {:#x}, which is not device memory: a null, host or freed pointer, or a wild "
          "index",
          verb_of(use), use.bytes, address(lane));
    }
    return fmt::format("{} of {} bytes at byte {} of {}, which has {}", verb_of(use), use.bytes, offset,
                       describe(nearest, space), nearest.bytes);
  });
}

void Access::make_habit() const {
  if (region_ == nullptr || !pattern->is_kept || use.space == Space::generic ||
      use.strength != MemoryUse::Strength::plain)
    return;
  Patterns::Habit& habit = warp.block.patterns.habits[warp.instruction().access];
  habit.lanes = warp.active;
  habit.least = region_->begin - pattern->lowest;
  habit.room = region_->bytes - use.bytes - (pattern->highest - pattern->lowest);
  habit.period = period_of(use, shared != 0);
  habit.phase = first % habit.period;
}

void Access::finish(Mask changed) const {
  Block& block = warp.block;
  const bool is_store = use.kind == MemoryUse::Kind::store;
  if ((is_store ? ~local : changed) != 0 && (global | shared) != 0) {
    warp.note_change();
  } else if (use.strength != MemoryUse::Strength::plain) {
    warp.note_poll();
    u64& before = block.patterns.habits[warp.instruction().access].polled_address;
    block.repeated_polls += std::exchange(before, address(0)) == address(0) ? 1 : -1;
  }
  if (!block.grid.plan.observed) return;
  if (!use.is_free) block.counters.count(*this);
  if (shared != 0 && block.races) block.races->check(*this, changed);
}

bool peek(Warp& warp, u32 lane, u64 address, std::span<std::byte> bytes) {
  const Space space = resolve(Space::generic, address);
  if (!region_for(warp, space, address).holds(address, bytes.size())) return false;
  std::copy_n(host_address(warp, lane, space, address), bytes.size(), bytes.begin());
  return true;
}

std::string describe(const Region& region, Space space) {
  if (space == Space::local) return "the thread's local memory";
  if (region.name.empty()) return space == Space::shared ? "dynamic shared memory" : "an allocation";
  if (region.name.starts_with("the ")) return std::string(region.name);
  const std::string name = readable_name(region.name);
  return fmt::format("{}`{}`", space == Space::shared ? "shared " : "", name.substr(name.rfind(':') + 1));
}

}  // namespace anywarp::sim
