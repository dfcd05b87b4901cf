// `cp.async` and `mbarrier`. A copy lands as late as it may, so a missing wait shows.

#include "sim/instructions/lanewise.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;

/// Lands the active lanes' copies, except those of their `newest` groups. A negative number lands the
/// uncommitted too.
void land_copies(Warp& warp, i64 newest) {
  AsyncCopies& copies = warp.block.copies[warp.index];
  const auto [active, pc] = std::pair(warp.active, warp.pc);
  for (AsyncCopy& copy : copies.pending) {
    warp.active = 0;
    for_each_lane(copy.lanes & active, [&](u32 lane) {
      warp.active |= Mask{copies.committed[lane] - copy.group[lane] > newest} << lane;
    });
    if (warp.active == 0) continue;
    copy.lanes &= ~warp.active;
    warp.pc = copy.pc;
    const Access access(warp, *warp.instruction().memory, copy.addresses);
    for_each_lane(access.lanes(), [&](u32 lane) {
      std::copy_n(copy.data[lane].begin(), access.use.bytes, access.place(lane));
    });
    access.finish(all_lanes);
  }
  std::erase_if(copies.pending, [](const AsyncCopy& copy) { return copy.lanes == 0; });
  std::tie(warp.active, warp.pc) = std::pair(active, pc);
}

Action start_copy(Decoder& in) {
  constexpr std::size_t most_pending = 4096;
  const bool has_policy = in.take("L2::cache_hint");
  in.take_hints();
  const auto bytes = static_cast<u32>(in.integer(2));
  if (in.take_space() != Space::shared || in.take_space() != Space::global ||
      (bytes != 4 && bytes != 8 && bytes != 16))
    in.refuse();
  in.instruction().memory = in.address(0, {.kind = Kind::store, .space = Space::shared, .bytes = bytes});
  const MemoryUse whole = in.address(1, {.space = Space::global, .bytes = bytes});
  // The fourth operand is how many bytes to read, or a predicate for reading none.
  const Operand limit =
      in.operand_count() > (has_policy ? 4 : 3) ? in.source(3, Type::u32) : in.constant(bytes, Type::u32);
  const bool is_predicate = in.operand_count() > 3 && in.is_predicate(in.operand(3));

  return [=](Warp& warp) {
    AsyncCopies& copies = warp.block.copies[warp.index];
    if (copies.pending.size() == most_pending) land_copies(warp, -1);
    const Access target(warp, *warp.instruction().memory);
    if (warp.block.races) warp.block.races->check_early_write(target);
    AsyncCopy copy{warp.pc, target.lanes(), target.addresses(), {}, copies.committed};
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
    copies.pending.push_back(copy);
  };
}

/// Calls `visit(barrier, lane)` for the barrier at each active lane's address, and writes what it gives to
/// any result.
template <class Visit>
Action on_barriers(Decoder& in, std::optional<Operand> result, Visit visit) {
  const Space space = in.take_space();
  in.take_any({"release", "acquire", "relaxed"});
  in.take_hints();
  in.take_type();
  const MemoryUse use = in.address(result ? 1 : 0, {.space = space, .bytes = 8});
  return [=](Warp& warp) {
    const Access access(warp, use);
    Lanes<u64> results{};
    for_each_lane(access.shared, [&](u32 lane) {
      results[lane] = visit(warp, warp.block.phase_barriers[access.address(lane)], lane);
    });
    if (result) warp.write_any(*result, results);
  };
}

/// Gives the phase in which it arrived.
u64 arrive(Warp& warp, PhaseBarrier& barrier, u32 count) {
  if (warp.block.races) warp.block.races->release(warp.index, barrier.arriving);
  warp.note_change();
  barrier.missing -= count;
  if (barrier.missing != 0) return barrier.phase;
  barrier.missing = barrier.expected;
  barrier.ended = barrier.arriving;
  return barrier.phase++;
}

Action phase_barrier(Decoder& in) {
  const std::string_view step =
      in.take_any({"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"});
  if (step == "init" || step == "inval") {
    const Operand count = step == "init" ? in.source(1, Type::u32) : in.constant(0, Type::u32);
    return on_barriers(in, std::nullopt, [=](Warp& warp, PhaseBarrier& barrier, u32 lane) {
      barrier = {warp.read<u32>(count)[lane], warp.read<u32>(count)[lane]};
      return 0;
    });
  }
  if (step.starts_with("arrive")) {
    in.take("noComplete");
    const Operand count = in.operand_count() > 2 ? in.source(2, Type::u32) : in.constant(1, Type::u32);
    return on_barriers(in, in.target(0, Type::b64), [=](Warp& warp, PhaseBarrier& barrier, u32 lane) {
      if (step == "arrive_drop") barrier.expected -= warp.read<u32>(count)[lane];
      return arrive(warp, barrier, warp.read<u32>(count)[lane]);
    });
  }
  if (step.empty()) in.refuse();
  const Operand phase = in.source(2, in.take("parity") ? Type::u32 : Type::b64);
  return on_barriers(in, in.target(0, Type::pred), [=](Warp& warp, PhaseBarrier& barrier, u32 lane) {
    const bool ended =
        ((phase.wide ? warp.read<u64>(phase)[lane] : warp.read<u32>(phase)[lane]) ^ barrier.phase) % 2 != 0;
    if (!ended) warp.note_poll();
    if (ended && warp.block.races) warp.block.races->acquire(warp.index, barrier.ended);
    return to_cell(ended);
  });
}

}  // namespace

Action decode_asynchronous(Decoder& in) {
  if (in.name() == "mbarrier") return phase_barrier(in);
  if (in.name() != "cp" || !in.take("async")) return nullptr;
  if (in.take("commit_group"))
    return [](Warp& warp) {
      for_each_lane(warp.active, [&](u32 lane) { ++warp.block.copies[warp.index].committed[lane]; });
    };
  if (in.take("wait_group"))
    return [newest = static_cast<u32>(in.integer(0))](Warp& warp) { land_copies(warp, newest); };
  if (in.take("wait_all")) return [](Warp& warp) { land_copies(warp, -1); };
  if (!in.take("mbarrier") || !in.take("arrive")) return start_copy(in);
  const Action signal = on_barriers(
      in, std::nullopt, [count = in.take("noinc") ? 1 : 0](Warp& warp, PhaseBarrier& barrier, u32 /*lane*/) {
        return arrive(warp, barrier, count);
      });
  return [=](Warp& warp) {
    land_copies(warp, -1);
    signal(warp);
  };
}

}  // namespace anywarp::sim
