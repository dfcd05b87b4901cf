#include "sim/machine/cluster.hpp"

#include <set>

#include "base/fail.hpp"

namespace anywarp::sim {

using State = Path::State;

Cluster::Cluster(Grid& grid, Observers& observers) : barrier(*this), plan_(grid.plan) {
  const u32 count = plan_.cluster_size().volume();
  const bool has_shared = grid.shared.size() > 1 || plan_.dynamic_shared_bytes != 0;
  if (plan_.checked && has_shared) ordering.emplace(count * ceil_div(plan_.block.volume(), warp_size));
  for (u32 rank = 0; rank < count; ++rank) blocks.emplace_back(grid, *this, rank, observers);
}

void Cluster::start(u64 number) {
  const Dim3 size = plan_.cluster_size();
  const Dim3 at = coordinates(number, plan_.cluster_count());
  steps_moving_ = stalled_rounds_ = 0;
  if (ordering) ordering->start();
  for (Block& block : blocks) {
    const Dim3 within = coordinates(block.rank, size);
    const u64 row = (at.z * size.z + within.z) * plan_.grid.y + at.y * size.y + within.y;
    block.start(row * plan_.grid.x + at.x * size.x + within.x);
  }
  barrier.start();
}

Block::Turn Cluster::run() {
  constexpr u64 steps_of_a_turn = 1 << 16;
  constexpr u32 most_stalled_rounds = 1 << 14;
  Block::Turn turn;
  repeated_polls = 0;
  while (turn.steps < steps_of_a_turn) {
    const u64 polls_before = polls;
    Block::Turn round;
    for (Block& block : blocks) round += block.run_round();
    turn += round;
    if (done()) break;
    if (round.steps == 0) {
      halt_at([](const Path& path) { return path.state == State::awaiting_lanes; }, FaultKind::deadlock,
              "threads wait here for others that wait elsewhere, or never come");
    }
    if (!round.moved) {
      // Another cluster may end a loop that polls memory, but not a stall.
      if (polls != polls_before || !is_stalled()) break;
      if (++stalled_rounds_ == most_stalled_rounds) halt_at_stalls();
      turn.moved = true;
      continue;
    }
    stalled_rounds_ = 0;
    steps_moving_ += round.steps;
    if (steps_moving_ / blocks.size() > plan_.max_steps) {
      halt_at([](const Path& path) { return path.state <= State::polling; }, FaultKind::step_limit,
              fmt::format(
                  "the block is still running after {} warp instructions; if it would end, raise --max-steps",
                  plan_.max_steps));
    }
  }
  return turn;
}

bool Cluster::is_stalled() const {
  return std::ranges::any_of(blocks, [](const Block& block) {
    return std::ranges::any_of(block.warps, [](const Warp& warp) { return warp.stall.has_value(); });
  });
}

void Cluster::give_up_waiting() {
  halt_at([](const Path& path) { return path.state <= State::polling; }, FaultKind::deadlock,
          fmt::format("this loop waits for a change in memory that no thread makes; {}",
                      plan_.sample_blocks - 1 < plan_.grid.volume() - 1
                          ? "it may need a block that sampling left out"
                          : "if it would end, raise --max-steps"));
}

// The fault lies at the hindmost path that `prefers` takes. A deadlock also names a place where others wait.
void Cluster::halt_at(const std::function<bool(const Path&)>& prefers, FaultKind kind,
                      const std::string& message) {
  std::vector<std::pair<const Path*, const Warp*>> stuck;
  for (const Block& block : blocks) {
    for (const Warp& warp : block.warps) {
      for (const Path& path : warp.paths()) stuck.emplace_back(&path, &warp);
    }
  }
  std::ranges::stable_sort(
      stuck, {}, [&](const auto& each) { return std::pair(!prefers(*each.first), each.first->rank); });
  const auto [path, warp] = stuck.front();
  const u32 pc = path->pc;
  const auto elsewhere = std::ranges::find_if(
      stuck, [&](const auto& each) { return each.first->pc != pc && each.first->state > State::polling; });
  const bool names_other = kind == FaultKind::deadlock && elsewhere != stuck.end();
  warp->block.report({kind, pc, names_other ? std::optional(elsewhere->first->pc) : std::nullopt},
                     warp->thread(std::countr_zero(path->lanes)), [&] { return message; });
  throw Halt{};
}

// The fault lies at the first stall, and its message has each different wait.
void Cluster::halt_at_stalls() {
  const Warp* first = nullptr;
  std::set<u32> places;
  std::set<std::string> told;
  std::string message = "no thread can end these waits";
  const auto tell = [&](const Warp& warp, u32 pc, const std::string& awaited) {
    const std::string wait = fmt::format("at line {} for {}", plan_.kernel.line_of(pc), awaited);
    places.insert(pc);
    if (told.insert(wait).second)
      message += fmt::format("{} warp {} waits {}", told.size() == 1 ? ":" : ";", warp.index, wait);
  };
  for (const Block& block : blocks) {
    for (const Warp& warp : block.warps) {
      if (warp.stall && first == nullptr) first = &warp;
      if (warp.stall) tell(warp, warp.stall->pc, warp.stall->awaited());
      for (const Path& path : warp.paths()) {
        if (path.state == State::at_barrier) tell(warp, path.pc, "a barrier of its block");
      }
    }
  }
  places.erase(first->stall->pc);
  first->block.report(
      {FaultKind::deadlock, first->stall->pc, places.empty() ? std::nullopt : std::optional(*places.begin())},
      first->thread(first->stall->lane), [&] { return message; });
  throw Halt{};
}

}  // namespace anywarp::sim
