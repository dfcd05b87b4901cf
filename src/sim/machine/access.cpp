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

/// Whether every address is a multiple of `bytes`, from `first` to `last`.
ANYWARP_VECTORISED bool all_within(const Lanes<u64>& addresses, u64 first, u64 last, u32 bytes) {
  u64 distances = 0;
  u64 bits = 0;
  for (const u64 address : addresses) {
    distances |= (address - first) | (last - address);
    bits |= address;
  }
  return static_cast<i64>(distances) >= 0 && (bits & (bytes - 1)) == 0;
}

template <class Cell>
void add_offset(const Cell* __restrict base, Cell offset, u64* __restrict addresses) {
  for (u32 lane = 0; lane < warp_size; ++lane) addresses[lane] = static_cast<Cell>(base[lane] + offset);
}

ANYWARP_VECTORISED void find_addresses(const Warp& warp, const MemoryUse& use, Lanes<u64>& addresses) {
  use.base.wide ? add_offset(warp.read<u64>(use.base), use.offset, addresses.data())
                : add_offset(warp.read<u32>(use.base), static_cast<u32>(use.offset), addresses.data());
}

}  // namespace

Access::Access(Warp& by, const MemoryUse& how) : warp(by), use(how) {
  find_addresses(warp, use, addresses);
  locate();
}

Access::Access(Warp& by, const MemoryUse& how, const Lanes<u64>& at) : warp(by), use(how), addresses(at) {
  locate();
}

// Idle lanes take an active lane's address, so that loops can run over all 32.
void Access::locate() {
  const u64 first = addresses[std::countr_zero(warp.active)];
  for_each_lane(~warp.active, [&](u32 lane) { addresses[lane] = first; });
  if (locate_in_one_region()) return;
  places_ = own_places_.data();
  own_places_.fill(reinterpret_cast<u64>(zeros.data()));
  for_each_lane(warp.active, [&](u32 lane) { locate_lane(lane); });
}

bool Access::locate_in_one_region() {
  u64 first = addresses[0];
  const Space space = resolve(use.space, first);
  if (space == Space::local) return false;
  const Grid& grid = warp.block.grid;
  const Region& region = nearest_region(space == Space::shared ? grid.shared : grid.global->regions, first);
  const u64 window = addresses[0] - first;
  if (region.bytes < use.bytes || !all_within(addresses, window + region.begin,
                                              window + region.begin + region.bytes - use.bytes, use.bytes))
    return false;
  if (window != 0) {
    for (u64& address : addresses) address -= window;
  }
  (space == Space::shared ? shared : global) = warp.active;
  origin_ = reinterpret_cast<u64>(host_address(warp, 0, space, 0));
  return true;
}

void Access::locate_lane(u32 lane) {
  u64& address = addresses[lane];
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
    const auto offset = static_cast<i64>(addresses[lane] - nearest.begin);
    if (space == Space::global && (offset < -far || offset > static_cast<i64>(nearest.bytes) + far)) {
      return fmt::format(
          "{} of {} bytes at {:#x}, which is not device memory: a null, host or freed pointer, or a wild "
          "index",
          verb_of(use), use.bytes, addresses[lane]);
    }
    return fmt::format("{} of {} bytes at byte {} of {}, which has {}", verb_of(use), use.bytes, offset,
                       describe(nearest, space), nearest.bytes);
  });
}

std::unique_lock<std::mutex> Access::lock() const {
  if (global == 0 || use.strength == MemoryUse::Strength::plain) return {};
  return std::unique_lock(GlobalMemory::instance().strong_accesses);
}

void Access::finish(Mask changed) const {
  Block& block = warp.block;
  const bool is_store = use.kind == MemoryUse::Kind::store;
  if ((is_store ? ~local : changed) != 0 && (global | shared) != 0) {
    warp.note_change();
  } else if (use.strength != MemoryUse::Strength::plain) {
    warp.note_poll();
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
