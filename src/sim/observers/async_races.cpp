#include "sim/observers/async_races.hpp"

#include "base/fail.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/cluster.hpp"

namespace anywarp::sim {
namespace {

using Actor = AsyncRaces::Actor;

bool is_in_async_proxy(Actor actor) { return actor == Actor::tma || actor == Actor::wgmma; }

/// What would have to follow the use, for it to be known to have ended.
std::string_view ending_of(const AsyncRaces::Use& use) {
  switch (use.actor) {
    case Actor::thread: return "barrier";
    case Actor::cp_async: return "wait for its group or mbarrier";
    case Actor::tma: return use.writes ? "wait on its mbarrier" : "cp.async.bulk.wait_group";
    default: return "wgmma.wait_group";
  }
}

}  // namespace

AsyncRaces::Use::Use(const Warp& warp, u32 lane, Actor by, u32 ended_by, bool is_write)
    : agent(ended_by),
      time(warp.block.ordering->now()),
      pc(warp.pc),
      thread(warp.thread(lane)),
      rank(warp.block.rank),
      actor(by),
      writes(is_write) {}

AsyncRaces::AsyncRaces(Block& block)
    : block_(block), ordering_(*block.ordering), cells_(ceil_div(block.shared.size(), cell_bytes)) {}

void AsyncRaces::start() {
  for (Cell& cell : cells_) cell.clear();
  visits_.clear();
}

template <class Visit>
void AsyncRaces::for_each_cell(Use& use, u32 address, u32 bytes, Visit visit) {
  for (const u32 end = address + bytes; address < end;) {
    const u32 count = std::min(end - address, cell_bytes - address % cell_bytes);
    use.bytes = low_bits(count) << address % cell_bytes;
    visit(address / cell_bytes);
    address += count;
  }
}

void AsyncRaces::check(const Warp& warp, Use use, u32 address, u32 bytes) {
  const bool is_own_thread = use.actor == Actor::thread && use.rank == block_.rank;
  if (use.actor == Actor::tma || use.rank != block_.rank) visit(warp, use);
  if (!is_own_thread && use.writes) block_.races->note_written(address, bytes);
  if (!is_own_thread && !use.writes) block_.races->check_written(use.pc, use.thread, address, bytes);
  for_each_cell(use, address, bytes, [&](u32 cell) {
    for (const Use& earlier : cells_[cell]) {
      if ((earlier.bytes & use.bytes) == 0 || (!earlier.writes && !use.writes)) continue;
      if (is_own_thread && earlier.actor == Actor::thread && earlier.rank == use.rank) continue;
      compare(warp, earlier, use, cell);
    }
    remember(cells_[cell], use);
  });
}

void AsyncRaces::land(Use use, u32 address, u32 bytes) {
  for_each_cell(use, address, bytes, [&](u32 cell) { remember(cells_[cell], use); });
}

void AsyncRaces::compare(const Warp& warp, const Use& earlier, const Use& later, u32 cell) {
  if (earlier.is_atomic && later.is_atomic) return;
  // Threads whose index is clamped copy the same bytes to the same place.
  if (later.actor == Actor::cp_async && earlier.pc == later.pc) return;
  const auto report = [&](FaultKind kind, std::string_view lacking) {
    warp.block.report({kind, later.pc, earlier.pc}, later.thread, [&] {
      const u32 address = cell * cell_bytes + std::countr_zero<u16>(earlier.bytes & later.bytes);
      return fmt::format("{} {} {}, which {} {} at line {}, with no {} between them", name_of(later),
                         later.writes ? "writes" : "reads", block_.describe_shared(address), name_of(earlier),
                         earlier.writes ? "writes" : "reads", block_.kernel.line_of(earlier.pc), lacking);
    });
  };
  if (!ordering_.precedes(earlier.agent, earlier.time, warp.agent))
    return report(FaultKind::race, ending_of(earlier));
  if (!later.writes && is_in_async_proxy(later.actor) && !is_in_async_proxy(earlier.actor) &&
      !ordering_.known_to(warp.agent).is_fenced(earlier.agent, earlier.time))
    report(FaultKind::missing_fence, "fence.proxy.async");
}

// A write stands for all before it. A read or an atomic stands only for its own agent's like ones.
void AsyncRaces::remember(Cell& cell, const Use& use) {
  const bool replaces_all = use.writes && !use.is_atomic;
  Use* room = nullptr;
  u16 bytes = use.bytes;
  for (Use& earlier : cell) {
    const bool is_alike = earlier.agent == use.agent && earlier.writes == use.writes;
    if (is_alike && earlier.time == use.time && earlier.pc == use.pc)
      bytes |= std::exchange(earlier.bytes, 0);
    if (is_alike || replaces_all) earlier.bytes &= ~use.bytes;
    if (earlier.bytes == 0 && room == nullptr) room = &earlier;
  }
  (room != nullptr ? * room = use : cell.emplace_back(use)).bytes = bytes;
}

void AsyncRaces::visit(const Warp& warp, const Use& use) {
  visits_.insert_or_assign(use.agent, use);
  if (use.rank == block_.rank) return;
  const bool has_met = block_.cluster.barrier.was_passed_by(warp);
  if (has_met && !block_.done()) return;
  warp.block.report({FaultKind::absent_block, use.pc, std::nullopt}, use.thread, [&] {
    return fmt::format("{} uses the shared memory of block {} of the cluster, which {}", name_of(use),
                       block_.rank,
                       has_met ? "may have exited: no barrier keeps it until then"
                               : "may not have started: no cluster barrier comes first");
  });
}

void AsyncRaces::finish() {
  Clock known = block_.cluster.barrier.reached();
  for (const Warp& warp : block_.warps) known.join(ordering_.known_to(warp.agent));
  for (const auto& entry : visits_) {
    const Use& use = entry.second;
    if (known.has_ended(use.agent, use.time)) continue;
    block_.cluster.blocks[use.rank].report({FaultKind::absent_block, use.pc, std::nullopt}, use.thread, [&] {
      const std::string owner =
          use.rank == block_.rank ? "its block" : fmt::format("block {} of the cluster", block_.rank);
      return fmt::format("{} uses the shared memory of {}, which may have exited: no {} keeps it until then",
                         name_of(use), owner, ending_of(use));
    });
  }
}

std::string AsyncRaces::name_of(const Use& use) const {
  constexpr std::array actors{"", "a cp.async of ", "a TMA copy of ", "a wgmma of "};
  return fmt::format("{}thread {}{}", actors.at(static_cast<std::size_t>(use.actor)), use.thread,
                     block_.cluster.blocks.size() > 1 ? fmt::format(" in block {}", use.rank) : "");
}

}  // namespace anywarp::sim
