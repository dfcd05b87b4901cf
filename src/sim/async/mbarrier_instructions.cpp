// `mbarrier`, and the arrival that follows a thread's `cp.async`.

#include "sim/instructions/lanewise.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// Takes the remaining modifiers, and the address in that operand.
MemoryUse take_mbarrier(Decoder& in, std::size_t operand) {
  const Space space = in.take_space();
  in.take_any({"release", "acquire", "relaxed"});
  in.take_hints();
  in.take_type();
  return in.address(operand, {.space = space});
}

std::optional<SharedPlace> place_of_mbarrier(Warp& warp, u32 lane, const MemoryUse& use) {
  return find_shared(warp, lane, use.space, warp.address(use, lane),
                     {Mbarrier::bytes, Mbarrier::bytes, "an mbarrier"});
}

Mbarrier* find_mbarrier(Warp& warp, u32 lane, const MemoryUse& use) {
  const std::optional<SharedPlace> place = place_of_mbarrier(warp, lane, use);
  return place ? Mbarrier::find(warp, lane, *place) : nullptr;
}

/// Calls `visit(barrier, lane)` for the mbarrier of each active lane.
template <class Visit>
void for_each_mbarrier(Warp& warp, const MemoryUse& use, Visit visit) {
  for_each_lane(warp.active, [&](u32 lane) {
    if (Mbarrier* barrier = find_mbarrier(warp, lane, use)) visit(*barrier, lane);
  });
}

Action initialise_mbarrier(Decoder& in) {
  return [use = take_mbarrier(in, 0), count = in.source(1, Type::u32)](Warp& warp) {
    for_each_lane(warp.active, [&](u32 lane) {
      if (const auto place = place_of_mbarrier(warp, lane, use))
        Mbarrier::initialise(warp, lane, *place, warp.read<u32>(count)[lane]);
    });
  };
}

Action arrive_on_mbarrier(Decoder& in, bool drops) {
  in.take("noComplete");
  const bool expects_bytes = in.take("expect_tx");
  const Operand number = in.operand_count() > 2 ? in.source(2, Type::u32) : in.constant(1, Type::u32);
  return [=, use = take_mbarrier(in, 1), state = in.target(0, Type::b64)](Warp& warp) {
    Lanes<u64> phases{};
    for_each_mbarrier(warp, use, [&](Mbarrier& barrier, u32 lane) {
      const u32 given = warp.read<u32>(number)[lane];
      if (expects_bytes) barrier.expect_bytes(warp, lane, given);
      phases[lane] = barrier.arrive(warp, lane, expects_bytes ? 1 : given, drops);
    });
    warp.write(state, phases);
  };
}

// A wait on a faulty mbarrier succeeds, so that the kernel goes on.
Action test_mbarrier(Decoder& in) {
  const Operand phase = in.source(2, in.take("parity") ? Type::u32 : Type::b64);
  return [=, use = take_mbarrier(in, 1), result = in.target(0, Type::pred)](Warp& warp) {
    const Lanes<u64> phases = warp.read_any(phase);
    Lanes<u32> ended{};
    std::optional<u32> last;
    for_each_lane(warp.active, [&](u32 lane) {
      if (last && phases[lane] == phases[*last] && warp.address(use, lane) == warp.address(use, *last)) {
        ended[lane] = ended[*last];
        return;
      }
      Mbarrier* barrier = find_mbarrier(warp, lane, use);
      ended[lane] = to_cell(barrier == nullptr || barrier->test(warp, lane, phases[lane]));
      last = lane;
    });
    warp.write(result, ended);
  };
}

}  // namespace

Action decode_arrival_after_copies(Decoder& in) {
  const u32 count = in.take("noinc") ? 1 : 0;
  return [count, use = take_mbarrier(in, 0)](Warp& warp) {
    const std::optional<u32> copies = land_copies(warp, -1);
    for_each_mbarrier(warp, use, [&](Mbarrier& barrier, u32 lane) {
      if (copies) barrier.cover(*copies);
      barrier.arrive(warp, lane, count);
    });
  };
}

Action decode_mbarrier(Decoder& in) {
  if (in.name() != "mbarrier") return nullptr;
  if (in.take("init")) return initialise_mbarrier(in);
  if (in.take("arrive")) return arrive_on_mbarrier(in, false);
  if (in.take("arrive_drop")) return arrive_on_mbarrier(in, true);
  if (in.take("test_wait") || in.take("try_wait")) return test_mbarrier(in);
  if (in.take("inval")) {
    return [use = take_mbarrier(in, 0)](Warp& warp) {
      for_each_mbarrier(warp, use, [](Mbarrier& barrier, u32 /*lane*/) { barrier.invalidate(); });
    };
  }
  const std::string_view step = in.take_any({"expect_tx", "complete_tx"});
  if (step.empty()) in.refuse();
  const auto count = step == "expect_tx" ? &Mbarrier::expect_bytes : &Mbarrier::complete_bytes;
  return [count, use = take_mbarrier(in, 0), bytes = in.source(1, Type::u32)](Warp& warp) {
    for_each_mbarrier(warp, use, [&](Mbarrier& barrier, u32 lane) {
      (barrier.*count)(warp, lane, warp.read<u32>(bytes)[lane]);
    });
  };
}

}  // namespace anywarp::sim
