// Shuffles, votes, matches, reductions and elections among the lanes of a warp.

#include "sim/instructions/lanewise.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// `run(warp, members)` is called once the lanes of the last operand have met. Take that operand before all
/// others.
class Collective {
 public:
  explicit Collective(Decoder& in) {
    if (!in.take("sync")) in.refuse();
    in.source(in.operand_count() - 1, Type::b32);
    in.instruction().has_members = true;
  }

  template <class Run>
  Action operator()(Run run) const {
    return [=](Warp& warp) {
      Lanes<u64> members = warp.gather(0);
      if (!warp.meet(members)) return;
      Mask outsiders = 0;
      for (u32 lane = 0; lane < warp_size; ++lane)
        outsiders |= ~(members[lane] &= warp.active) & warp.active & 1U << lane;
      if (outsiders != 0) {
        warp.block.report(FaultKind::divergent_barrier, warp, std::countr_zero(outsiders), std::nullopt,
                          [] { return "a thread runs this warp operation, but is not in its mask"; });
      }
      run(warp, members);
    };
  }
};

/// Sets the `number`th result of each active lane.
template <class Compute>
void give(Warp& warp, std::size_t number, Compute compute) {
  Lanes<u64> results{};
  for_each_lane(warp.active, [&](u32 lane) { results[lane] = compute(lane); });
  warp.scatter(number, results);
}

Action shuffle(Decoder& in) {
  const Collective collective(in);
  const std::string_view mode = in.take_any({"up", "down", "bfly", "idx"});
  if (mode.empty() || in.take_type() != Type::b32) in.refuse();
  const bool tells_range = in.targets(0, Type::b32).size() > 1;
  for (const std::size_t operand : {1, 2, 3}) in.source(operand, Type::b32);
  return collective([=, kind = mode[0]](Warp& warp, const Lanes<u64>& /*members*/) {
    const auto [values, picks, limits] = std::tuple(warp.gather(1), warp.gather(2), warp.gather(3));
    Lanes<u64> results;
    Lanes<u64> in_range;
    for (int lane = 0; lane < static_cast<int>(warp_size); ++lane) {
      const auto pick = static_cast<int>(picks[lane] % warp_size);
      const auto segment = static_cast<int>(limits[lane] / 256 % warp_size);
      const int bound = (lane & segment) | (static_cast<int>(limits[lane] % warp_size) & ~segment);
      const int from = kind == 'u'   ? lane - pick
                       : kind == 'd' ? lane + pick
                       : kind == 'b' ? lane ^ pick
                                     : (lane & segment) | (pick & ~segment);
      const bool valid = kind == 'u' ? from >= bound : from <= bound;
      results[lane] = values[valid ? from : lane];
      in_range[lane] = to_cell(valid);
    }
    warp.scatter(0, results);
    if (tells_range) warp.scatter(1, in_range);
  });
}

Action vote(Decoder& in) {
  const Collective collective(in);
  const std::string_view mode = in.take_any({"all", "any", "uni", "ballot"});
  in.target(0, in.take_type());
  in.source(1, Type::pred);
  return collective([ballot = mode == "ballot", any = mode == "any", uniform = mode == "uni"](
                        Warp& warp, const Lanes<u64>& members) {
    const Lanes<u64> predicates = warp.gather(1);
    Mask votes = 0;
    for (u32 lane = 0; lane < warp_size; ++lane) votes |= predicates[lane] & 1U << lane;
    give(warp, 0, [&](u32 lane) -> u64 {
      const u64 yes = votes & members[lane];
      return ballot ? yes : to_cell(any ? yes != 0 : yes == members[lane] || (uniform && yes == 0));
    });
  });
}

Action match(Decoder& in) {
  const Collective collective(in);
  const bool all = in.take_any({"any", "all"}) == "all";
  const bool tells_success = in.targets(0, Type::b32).size() > 1;
  in.source(1, in.take_type());
  return collective([=](Warp& warp, const Lanes<u64>& members) {
    const Lanes<u64> values = warp.gather(1);
    const auto alike = [&](u32 lane) {
      Mask lanes = 0;
      for_each_lane(members[lane], [&](u32 other) { lanes |= Mask{values[other] == values[lane]} << other; });
      return all && lanes != members[lane] ? 0 : lanes;
    };
    give(warp, 0, alike);
    if (tells_success) give(warp, 1, [&](u32 lane) { return to_cell(alike(lane) != 0); });
  });
}

Action reduce(Decoder& in) {
  using Combine = i64 (*)(i64, i64);
  static const std::map<std::string_view, Combine> operators{{"add", [](i64 a, i64 b) { return a + b; }},
                                                             {"min", [](i64 a, i64 b) { return std::min(a, b); }},
                                                             {"max", [](i64 a, i64 b) { return std::max(a, b); }},
                                                             {"and", [](i64 a, i64 b) { return a & b; }},
                                                             {"or", [](i64 a, i64 b) { return a | b; }},
                                                             {"xor", [](i64 a, i64 b) { return a ^ b; }}};
  const Collective collective(in);
  const auto found = std::ranges::find_if(operators, [&](const auto& entry) { return in.take(entry.first); });
  const Type type = in.take_type();
  if (found == operators.end() || is_float(type) || size_of(type) != 4) in.refuse();
  in.target(0, type);
  in.source(1, type);
  return collective([type, combine = found->second](Warp& warp, const Lanes<u64>& members) {
    const Lanes<u64> values = warp.gather(1);
    give(warp, 0, [&](u32 lane) {
      auto total = static_cast<i64>(extend(values[lane], type));
      for_each_lane(members[lane] & ~(1U << lane),
                    [&](u32 other) { total = combine(total, extend(values[other], type)); });
      return total;
    });
  });
}

Action elect(Decoder& in) {
  const Collective collective(in);
  if (in.targets(0, Type::b32).size() != 2) in.refuse();
  return collective([](Warp& warp, const Lanes<u64>& members) {
    const auto leader = [&](u32 lane) -> u32 { return std::countr_zero(members[lane]); };
    give(warp, 0, leader);
    give(warp, 1, [&](u32 lane) { return to_cell(lane == leader(lane)); });
  });
}

Action synchronise(Decoder& in) {
  return Collective(in)([](Warp& warp, const Lanes<u64>& members) {
    for (Mask rest = warp.active; warp.block.races && rest != 0;) {
      const Mask group = members[std::countr_zero(rest)] | (rest & -rest);
      warp.block.races->meet_as_warp(warp.index, group, group == warp.live);
      rest &= ~group;
    }
  });
}

}  // namespace

Action decode_collective(Decoder& in) {
  const std::string_view name = in.name();
  if (name == "shfl") return shuffle(in);
  if (name == "vote") return vote(in);
  if (name == "match") return match(in);
  if (name == "redux") return reduce(in);
  if (name == "elect") return elect(in);
  if (name == "bar" && in.take("warp")) return synchronise(in);
  if (name != "activemask") return nullptr;
  in.target(0, in.take_type());
  return [](Warp& warp) { give(warp, 0, [&](u32 /*lane*/) { return warp.active; }); };
}

}  // namespace anywarp::sim
