#include "sim/machine/access.hpp"

#include "base/fail.hpp"
#include "base/vectorised.hpp"
#include "sim/code/module.hpp"
#include "sim/machine/cluster.hpp"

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

/// The block whose window has that shared address. An address outside the cluster stays as it is.
SharedPlace resolve_block(Block& own, u64 address) {
  const u64 rank = address / block_window_bytes - 1;
  if (rank >= own.cluster.blocks.size()) return {&own, static_cast<u32>(std::min(address, window_bytes - 1))};
  return {&own.cluster.blocks[rank], static_cast<u32>(address % block_window_bytes)};
}

/// Whether the bytes lie in one region of that space, and are aligned. It reports them otherwise.
bool check_extent(Warp& warp, u32 lane, Space space, u64 address, const Extent& extent) {
  const Region region = region_for(warp, space, address);
  const bool is_inside = region.holds(address, extent.bytes);
  if (is_inside && address % extent.alignment == 0) return true;
  warp.block.report(
      is_inside ? FaultKind::misaligned : FaultKind::out_of_bounds, warp, lane, std::nullopt, [&] {
        constexpr i64 far = 16 << 20;
        const auto offset = static_cast<i64>(address - region.begin);
        const std::string what = fmt::format("{} of {} bytes", extent.name, extent.bytes);
        if (space == Space::global && (offset < -far || offset > static_cast<i64>(region.bytes) + far)) {
          return fmt::format(
              "{} at {:#x}, which is not device memory: a null, host or freed pointer, or a wild index", what,
              address);
        }
        return fmt::format("{} at byte {} of {}, which {} {}", what, offset, describe(region, space),
                           is_inside ? "is not a multiple of" : "has",
                           is_inside ? extent.alignment : region.bytes);
      });
  return false;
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
  const Extent extent{use.bytes, use.bytes, verb_of(use)};
  if (space == Space::shared) {
    const std::optional<SharedPlace> place = find_shared(warp, lane, space, address, extent);
    if (!place) return;
    (place->block == &warp.block ? shared : remote) |= 1U << lane;
    if (place->block == &warp.block) address = place->address;
    own_places_[lane] = reinterpret_cast<u64>(place->data());
  } else if (check_extent(warp, lane, space, address, extent)) {
    (space == Space::local ? local : global) |= 1U << lane;
    own_places_[lane] = reinterpret_cast<u64>(host_address(warp, lane, space, address));
  }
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
  if ((is_store ? ~local : changed) != 0 && (global | shared | remote) != 0) {
    warp.note_change();
  } else if (use.strength != MemoryUse::Strength::plain) {
    warp.note_poll();
    u64& before = block.patterns.habits[warp.instruction().access].polled_address;
    ++block.cluster.polls;
    block.cluster.repeated_polls += std::exchange(before, address(0)) == address(0) ? 1 : -1;
  }
  if (block.grid.plan.observed && !use.is_free) block.counters.count(*this);
  if ((shared | remote) != 0 && block.races) check_races(changed);
}

void Access::check_races(Mask changed) const {
  Block& block = warp.block;
  Ordering& ordering = *block.ordering;
  const bool is_strong = use.strength != MemoryUse::Strength::plain;
  if (is_strong && use.kind != MemoryUse::Kind::store) ordering.acquire(warp.agent, ordering.published);
  if (shared != 0) block.races->check(*this, changed);
  if (block.async_races && !use.is_async) check_async_races(warp, use, shared | remote, first, *pattern);
  if (!use.writes()) return;
  if (use.releases) ordering.fence(warp.agent);
  if (is_strong) ordering.release_fenced(warp.agent, ordering.published);
}

void check_async_races(Warp& warp, const MemoryUse& use, Mask lanes, u64 first, const Pattern& pattern) {
  AsyncRaces::Use touch(warp, 0, AsyncRaces::Actor::thread, warp.agent, use.writes());
  touch.is_atomic = use.strength == MemoryUse::Strength::atomic;
  for_each_lane(lanes, [&](u32 lane) {
    const SharedPlace place = resolve_block(warp.block, first + pattern.distances[lane]);
    touch.thread = warp.thread(lane);
    place.block->async_races->check(warp, touch, place.address, use.bytes);
  });
}

std::byte* SharedPlace::data() const { return block->shared.data() + address; }

std::optional<SharedPlace> find_shared(Warp& warp, u32 lane, Space space, u64 address, const Extent& extent) {
  if (resolve(space, address) != Space::shared) {
    warp.block.report(FaultKind::out_of_bounds, warp, lane, std::nullopt,
                      [&] { return fmt::format("{} must lie in shared memory", extent.name); });
    return std::nullopt;
  }
  const SharedPlace place = resolve_block(warp.block, address);
  const u64 within = place.address < block_window_bytes ? place.address : address;
  return check_extent(warp, lane, Space::shared, within, extent) ? std::optional(place) : std::nullopt;
}

std::byte* find_global(Warp& warp, u32 lane, u64 address, const Extent& extent) {
  return check_extent(warp, lane, Space::global, address, extent) ? std::bit_cast<std::byte*>(address)
                                                                  : nullptr;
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
