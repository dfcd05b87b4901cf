// A stream's commands may overlap where they share no memory, but must act as if they ran in order.

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Ordering);

TEST_P(Ordering, RandomCommandsOnOverlappingSlicesActInOrder) {
  const std::size_t part = device.info().kind >= aw::DeviceKind::cpu ? 256 : 1 << 16;
  constexpr std::size_t parts = 12;
  std::vector<u32> host = random<u32>(part * parts);
  const auto memory = put(host);
  // Its blocks end at very different times, so that a command which starts too soon is seen.
  const aw::Kernel mix{{.block = 64}, [](aw::In<u32> from, aw::Out<u32> to) {
                         aw::Var<u32> value = from[aw::global_id()];
                         aw::for_range(0U, aw::block_id() % 4 * 64,
                                       [&](auto /*round*/) { value = value * 3 + 1; });
                         to[aw::global_id()] += value;
                       }};
  struct Command {
    u64 kind;
    std::size_t from, to;
  };
  const auto queue = [&](const Command& command) {
    const aw::View<u32> from = memory.slice(command.from, command.from + part);
    const aw::View<u32> to = memory.slice(command.to, command.to + part);
    if (command.kind == 0) return aw::copy(stream, from, to);
    mix(stream, {.threads = part}, from, to);
  };
  const auto follow = [&](const Command& command) {
    std::array<Affine<u32>, 4> rounds{{{1, 0}, {1, 0}, {1, 0}, {1, 0}}};
    for (std::size_t i = 0; i < 4; ++i) {
      for (std::size_t round = 0; round < 64 * i; ++round) rounds[i] = compose(rounds[i], Affine<u32>{3, 1});
    }
    for (std::size_t i = 0; i < part; ++i) {
      const u32 value = host[command.from + i];
      u32& result = host[command.to + i];
      result =
          command.kind == 0 ? value : result + value * rounds[i / 64 % 4].scale + rounds[i / 64 % 4].shift;
    }
  };
  const auto draw = [&](std::size_t count) {
    std::vector<Command> commands;
    while (commands.size() < count) {
      const Command next{bits() % 4, bits() % (2 * parts - 1) * part / 2,
                         bits() % (2 * parts - 1) * part / 2};
      if (next.from + part <= next.to || next.to + part <= next.from) commands.push_back(next);
    }
    return commands;
  };
  const std::vector<Command> recorded = draw(6);
  const aw::Graph graph{stream, [&] { std::ranges::for_each(recorded, queue); }};
  std::vector<Command> all;
  for (int round = 0; round < 20; ++round) {
    const std::vector<Command> commands = draw(15);
    std::ranges::for_each(commands, queue);
    graph.replay(stream);
    for (const auto& queued : {commands, recorded}) all.insert(all.end(), queued.begin(), queued.end());
  }
  std::ranges::for_each(all, follow);
  EXPECT_TRUE(same(get(memory), host));
}

}  // namespace
