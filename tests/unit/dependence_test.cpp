#include "ir/dependence.hpp"

#include "lang/trace.hpp"
#include "support/on_device.hpp"

namespace {

using aw::Value;
using aw::Var;

/// Tests trace into it directly, and ask about the values that they made.
class Dependence : public testing::Test {
 protected:
  Dependence() { trace.program().block = 64; }

  static Value<u32> parameter() { return Value<u32>(aw::detail::declare_parameter(aw::DType::u32)); }
  static aw::ir::Id id(const Value<u32>& value) { return value.node().id; }
  /// A new instruction in the current scope.
  static aw::ir::Id mark() { return id(parameter() + 1); }

  aw::ir::Varying between_threads() {
    return aw::ir::find_varying(trace.program(), [](const aw::ir::Instruction& instruction) {
      if (instruction.op == aw::ir::Op::shuffle) return aw::ir::Variation::never;
      return instruction.op == aw::ir::Op::thread_index ? aw::ir::Variation::always
                                                        : aw::ir::Variation::inherited;
    });
  }

  aw::Capabilities device{.warp_size = 32};
  aw::lang::Trace trace{&device};
};

TEST_F(Dependence, ASliceHasOperandsAssignmentsAndTheJumpsOfItsLoops) {
  const Value<u32> start = parameter() * 3;
  const Value<u32> limit = parameter() * 5;
  const Value<u32> unrelated = parameter() * 7;
  Var<u32> wanted = start;
  Var<u32> other;
  aw::ir::Id in_other_branch = 0;
  aw::loop([&] {
    when(unrelated > 9, [&] {
      other += 1;
      in_other_branch = mark();
    });
    wanted += 2;
    when(parameter() > limit, aw::break_loop);
  });
  const std::vector<bool> slice = aw::ir::backward_slice(trace.program(), std::array{id(wanted)});
  EXPECT_TRUE(slice[id(start)]);
  EXPECT_TRUE(slice[id(limit)]);
  EXPECT_FALSE(slice[id(unrelated)]);
  EXPECT_FALSE(slice[in_other_branch]);
  std::string markers;
  for (aw::ir::Id i = 0; i < slice.size(); ++i) {
    if (slice[i] && aw::ir::is_control(trace.program().code[i].op))
      markers += op_name(trace.program().code[i].op) + std::string(" ");
  }
  EXPECT_EQ(markers, "begin_loop begin_if break_loop end_if end_loop ");
}

TEST_F(Dependence, ASliceKeepsWhatDecidesAStopAndAnElse) {
  const Value<u32> ends = parameter() * 3;
  const Value<u32> chooses = parameter() * 5;
  when(ends > 0, aw::stop);
  aw::ir::Id root = 0;
  when(chooses > 0, [] {}).otherwise([&] { root = mark(); });
  const std::vector<bool> slice = aw::ir::backward_slice(trace.program(), std::array{root});
  EXPECT_TRUE(slice[id(ends)]);
  EXPECT_TRUE(slice[id(chooses)]);
  EXPECT_TRUE(slice.back()) << "the branch must end";
}

TEST_F(Dependence, VariationFollowsVariablesRoundALoop) {
  Var<u32> early;
  Var<u32> late;
  Var<u32> steady;
  aw::ir::Id in_loop = 0;
  aw::for_range(0U, parameter(), [&](auto i) {
    early = late;
    steady += i;
    when(aw::thread_id() == 0, [&] { late = 1; });
    in_loop = mark();
  });
  const std::array read{id(early), id(steady), id(aw::shuffle(aw::thread_id(), 0))};
  const aw::ir::Varying varying = between_threads();
  EXPECT_TRUE(varying.value[read[0]]);
  EXPECT_FALSE(varying.value[read[1]]);
  EXPECT_FALSE(varying.value[read[2]]);
  EXPECT_FALSE(varying.reach[in_loop]);
}

TEST_F(Dependence, AJumpOfSomeThreadsVariesWhatFollows) {
  aw::ir::Id before_break = 0;
  aw::loop([&] {
    before_break = mark();
    when(aw::thread_id() > parameter(), aw::break_loop);
  });
  const aw::ir::Id after_loop = mark();
  when(aw::thread_id() == 0, aw::stop);
  const aw::ir::Id after_stop = mark();
  const aw::ir::Varying varying = between_threads();
  EXPECT_TRUE(varying.reach[before_break]);
  EXPECT_FALSE(varying.reach[after_loop]);
  EXPECT_TRUE(varying.reach[after_stop]);
}

TEST_F(Dependence, TrailingZerosSurviveSumsProductsAndLoops) {
  const Value<u32> unknown = parameter();
  Var<u32> counter = unknown * 64;
  aw::for_range(0, 3, [&](auto) { counter += 24; });
  const std::vector<std::pair<aw::ir::Id, unsigned>> expected{{id(unknown), 0},
                                                              {id(unknown * 48), 4},
                                                              {id(unknown / 16 * 16 + 8), 3},
                                                              {id((unknown << 2) * (unknown * 2)), 3},
                                                              {id(min(unknown * 8, unknown * 4)), 2},
                                                              {id(select(unknown > 3, unknown * 8, 2U)), 1},
                                                              {id(unknown & ~7U), 3},
                                                              {id(unknown * 16 / 4), 0},
                                                              {id(cast<float>(unknown * 16) * 0.3F), 0},
                                                              {id(counter), 3}};
  const std::vector<u8> zeros = aw::ir::known_trailing_zeros(trace.program());
  for (std::size_t i = 0; i < expected.size(); ++i)
    EXPECT_EQ(zeros[expected[i].first], expected[i].second) << i;
}

}  // namespace
