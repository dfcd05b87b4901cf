#include "sim/machine/block.hpp"

#include "base/fail.hpp"

namespace anywarp::sim {

using State = Path::State;

Block::Block(Grid& launched, Observers& observers)
    : grid(launched),
      kernel(grid.plan.kernel),
      counters(observers.counters),
      patterns(observers.patterns),
      shared(grid.shared.back().begin + grid.shared.back().bytes),
      barriers(*this),
      copies(ceil_div(grid.plan.block.volume(), warp_size)),
      faults_(observers.faults) {
  warps.reserve(copies.size());
  for (u32 index = 0; index < copies.size(); ++index) warps.emplace_back(*this, index);
  const bool has_shared = grid.shared.size() > 1 || grid.plan.dynamic_shared_bytes != 0;
  if (grid.plan.observed && has_shared) races.emplace(*this);
}

void Block::start(u64 block_number) {
  number = block_number;
  steps = steps_moving_ = 0;
  done_ = false;
  std::ranges::fill(shared, std::byte{0});
  for (Warp& warp : warps) warp.start();
  barriers.start();
  phase_barriers.clear();
  for (AsyncCopies& of_warp : copies) of_warp.pending.clear();
  if (races) races->start();
}

Block::Turn Block::run() {
  constexpr u32 steps_of_a_warp = 2048;
  constexpr u64 steps_of_a_turn = 1 << 16;
  Turn turn;
  repeated_polls = 0;
  while (!done_ && turn.steps < steps_of_a_turn) {
    Turn round;
    for (Warp& warp : warps) {
      const Warp::Turn taken = warp.run(steps_of_a_warp);
      round += {taken.steps, taken.steps != 0 && !taken.polled};
      steps += taken.steps;
      barriers.release();
    }
    turn += round;
    done_ = std::ranges::all_of(warps, [](const Warp& warp) { return warp.live == 0; });
    if (done_) break;
    if (round.steps == 0) {
      halt_at([](const Path& path) { return path.state == State::awaiting_lanes; }, FaultKind::deadlock,
              "threads wait here for others that wait elsewhere, or never come");
    }
    if (!round.moved) break;
    steps_moving_ += round.steps;
    if (steps_moving_ > grid.plan.max_steps) {
      halt_at([](const Path& path) { return path.state <= State::polling; }, FaultKind::step_limit,
              fmt::format(
                  "the block is still running after {} warp instructions; if it would end, raise --max-steps",
                  grid.plan.max_steps));
    }
  }
  return turn;
}

void Block::give_up_waiting() {
  halt_at([](const Path& path) { return path.state <= State::polling; }, FaultKind::deadlock,
          fmt::format("this loop waits for a change in memory that no thread makes; {}",
                      grid.plan.sample_blocks - 1 < grid.plan.grid.volume() - 1
                          ? "it may need a block that sampling left out"
                          : "if it would end, raise --max-steps"));
}

void Block::halt(FaultKind kind, const Warp& warp, u32 lane, const std::string& message) {
  report(kind, warp, lane, std::nullopt, [&] { return message; });
  throw Halt{};
}

// The fault lies at the hindmost path that `prefers` takes. A deadlock also names a place where others wait.
void Block::halt_at(const std::function<bool(const Path&)>& prefers, FaultKind kind,
                    const std::string& message) {
  std::vector<std::pair<const Path*, u32>> stuck;
  for (const Warp& warp : warps) {
    for (const Path& path : warp.paths())
      stuck.emplace_back(&path, warp.thread(std::countr_zero(path.lanes)));
  }
  std::ranges::stable_sort(
      stuck, {}, [&](const auto& each) { return std::pair(!prefers(*each.first), each.first->rank); });
  const u32 pc = stuck.front().first->pc;
  const auto elsewhere = std::ranges::find_if(
      stuck, [&](const auto& each) { return each.first->pc != pc && each.first->state > State::polling; });
  const bool names_other = kind == FaultKind::deadlock && elsewhere != stuck.end();
  report({kind, pc, names_other ? std::optional(elsewhere->first->pc) : std::nullopt}, stuck.front().second,
         [&] { return message; });
  throw Halt{};
}

}  // namespace anywarp::sim
