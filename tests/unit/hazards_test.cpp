// Validation layers cannot see what a shader reaches through an address, so Vulkan's barriers are tested
// here.

#include "backends/vulkan/hazards.hpp"

#include "support/on_device.hpp"

namespace {

namespace vulkan = aw::backends::vulkan;

TEST(Hazards, OnlyCommandsThatShareWrittenMemoryWait) {
  vulkan::Hazards hazards;
  const auto admit = [&](vulkan::Stages stages, const std::vector<vulkan::Access>& accesses) {
    return hazards.admit(stages, accesses);
  };
  EXPECT_EQ(admit(vulkan::compute_stage, {{0, 8, false}, {8, 16, true}}), 0U);
  EXPECT_EQ(admit(vulkan::compute_stage, {{0, 8, false}, {16, 24, true}}), 0U);
  EXPECT_EQ(admit(vulkan::compute_stage, {{15, 16, false}}), vulkan::compute_stage);
  // That barrier was for shaders alone.
  EXPECT_EQ(admit(vulkan::transfer_stage, {{16, 24, false}}), vulkan::compute_stage);
  EXPECT_EQ(admit(vulkan::compute_stage, {{16, 24, true}}), vulkan::compute_stage | vulkan::transfer_stage);
  hazards.order_all();
  EXPECT_EQ(admit(vulkan::compute_stage, {{32, 40, false}}), vulkan::compute_stage);
}

TEST(Hazards, ABarrierOfTheRightStagesLiesBetweenAnyTwoThatConflict) {
  struct Command {
    vulkan::Stages stages;
    vulkan::Access access;
    vulkan::Stages awaited;
  };
  std::mt19937_64 bits{1};
  vulkan::Hazards hazards;
  std::vector<Command> commands;
  while (commands.size() < 2000) {
    const u64 begin = bits() % 20'000;
    Command next{bits() % 8 == 0 ? 1 + static_cast<unsigned>(bits() % 7) : vulkan::compute_stage,
                 {begin, begin + 1 + bits() % 8, bits() % 2 == 0},
                 0};
    next.awaited = hazards.admit(next.stages, {&next.access, 1});
    commands.push_back(next);
    for (vulkan::Stages stage = 1; stage < vulkan::all_stages; stage *= 2) {
      vulkan::Stages ordered = 0;
      for (std::size_t i = commands.size() - 1; i > 0 && (next.stages & stage) != 0; --i) {
        if ((commands[i].stages & stage) != 0) ordered |= commands[i].awaited;
        const Command& earlier = commands[i - 1];
        if (earlier.access.conflicts_with(next.access)) {
          ASSERT_EQ(earlier.stages & ~ordered, 0U) << i - 1;
        }
      }
    }
  }
}

}  // namespace
