// `cp.async`. A copy lands as late as it may, so a missing wait shows.

#include "sim/instructions/instructions.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;

u32 copy_agent(const Warp& warp) {
  return warp.block.ordering->agent(Ordering::Queue::cp_async, warp.block.rank, warp.index);
}

void check_started_copy(const Access& target) {
  Warp& warp = target.warp;
  warp.block.races->check_early_write(target);
  AsyncRaces::Use use(warp, 0, AsyncRaces::Actor::cp_async, copy_agent(warp), true);
  use.time = AsyncRaces::Use::in_flight;
  for_each_lane(target.shared, [&](u32 lane) {
    use.thread = warp.thread(lane);
    warp.block.async_races->check(warp, use, target.address(lane), target.use.bytes);
  });
}

void land_copy(Warp& warp, const AsyncWork::Copy& copy) {
  const Access access(warp, *warp.instruction().memory, copy.addresses);
  for_each_lane(access.lanes(), [&](u32 lane) {
    std::copy_n(copy.data[lane].begin(), access.use.bytes, access.place(lane));
  });
  access.finish(all_lanes);
  if (!warp.block.async_races) return;
  AsyncRaces::Use use(warp, 0, AsyncRaces::Actor::cp_async, copy_agent(warp), true);
  for_each_lane(access.shared, [&](u32 lane) {
    use.thread = warp.thread(lane);
    warp.block.async_races->land(use, access.address(lane), access.use.bytes);
  });
}

void wait_for_copies(Warp& warp, i64 newest) {
  if (const std::optional<u32> agent = land_copies(warp, newest))
    warp.block.ordering->known_to(warp.agent).advance(*agent, warp.block.ordering->tick());
}

Action start_copy(Decoder& in) {
  constexpr std::size_t most_pending = 4096;
  const bool has_policy = in.take("L2::cache_hint");
  in.take_hints();
  const auto bytes = static_cast<u32>(in.integer(2));
  if (in.take_space() != Space::shared || in.take_space() != Space::global ||
      (bytes != 4 && bytes != 8 && bytes != 16))
    in.refuse();
  in.instruction().memory =
      in.address(0, {.kind = Kind::store, .space = Space::shared, .is_async = true, .bytes = bytes});
  const MemoryUse whole = in.address(1, {.space = Space::global, .bytes = bytes});
  // The fourth operand is how many bytes to read, or a predicate for reading none.
  const Operand limit =
      in.operand_count() > (has_policy ? 4 : 3) ? in.source(3, Type::u32) : in.constant(bytes, Type::u32);
  const bool is_predicate = in.operand_count() > 3 && in.is_predicate(in.operand(3));

  return [=](Warp& warp) {
    AsyncWork& work = warp.block.async_work[warp.index];
    if (work.copies.size() == most_pending) land_copies(warp, -1);
    const Access target(warp, *warp.instruction().memory);
    if (warp.block.races) check_started_copy(target);
    AsyncWork::Copy copy{warp.pc, target.lanes(), target.addresses(), {}, work.copy_groups};
    const Mask active = std::exchange(warp.active, 0);
    const Lanes<u64> sources = warp.read_any(whole.base);
    for_each_lane(active, [&](u32 lane) {
      const u32 given = warp.read<u32>(limit)[lane];
      const u32 count = is_predicate ? (given != 0 ? 0 : bytes) : std::min(given, bytes);
      const bool is_read = count < bytes && (count == 0 || peek(warp, lane, sources[lane] + whole.offset,
                                                                std::span(copy.data[lane]).first(count)));
      warp.active |= Mask{!is_read} << lane;
    });
    if (warp.active != 0) {
      const Access source(warp, whole);
      for_each_lane(source.lanes(),
                    [&](u32 lane) { std::copy_n(source.place(lane), bytes, copy.data[lane].begin()); });
      source.finish();
    }
    work.copies.push_back(copy);
  };
}

}  // namespace

std::optional<u32> land_copies(Warp& warp, i64 newest) {
  AsyncWork& work = warp.block.async_work[warp.index];
  const Mask active = warp.active;
  const u32 pc = warp.pc;
  for (AsyncWork::Copy& copy : work.copies) {
    warp.active = 0;
    for_each_lane(copy.lanes & active, [&](u32 lane) {
      warp.active |= Mask{work.copy_groups[lane] - copy.group[lane] > newest} << lane;
    });
    if (warp.active == 0) continue;
    copy.lanes &= ~warp.active;
    warp.pc = copy.pc;
    land_copy(warp, copy);
  }
  std::erase_if(work.copies, [](const AsyncWork::Copy& copy) { return copy.lanes == 0; });
  warp.active = active;
  warp.pc = pc;
  return warp.block.async_races ? std::optional(copy_agent(warp)) : std::nullopt;
}

Action decode_cp_async(Decoder& in) {
  if (!in.instruction().opcode.starts_with("cp.async.")) return nullptr;
  in.take("async");
  if (in.take("commit_group"))
    return [](Warp& warp) {
      for_each_lane(warp.active, [&](u32 lane) { ++warp.block.async_work[warp.index].copy_groups[lane]; });
    };
  if (in.take("wait_group"))
    return [newest = static_cast<u32>(in.integer(0))](Warp& warp) { wait_for_copies(warp, newest); };
  if (in.take("wait_all")) return [](Warp& warp) { wait_for_copies(warp, -1); };
  return in.take("mbarrier") && in.take("arrive") ? decode_arrival_after_copies(in) : start_copy(in);
}

}  // namespace anywarp::sim
