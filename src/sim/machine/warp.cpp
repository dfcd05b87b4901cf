#include "sim/machine/warp.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using State = Path::State;

/// The polls after which a loop lets the others go first.
constexpr u32 patience = 16;

/// A call ends before its caller's other paths go on.
bool runs_before(const Path& a, const Path& b) {
  return std::tuple(a.state, b.frame->depth, a.rank) < std::tuple(b.state, a.frame->depth, b.rank);
}

}  // namespace

Warp::Warp(Block& parent, u32 number, u32 number_in_cluster)
    : block(parent),
      index(number),
      agent(number_in_cluster),
      code_(block.kernel.code.data()),
      constants_(block.kernel.constants.data()) {
  const Function& function = block.kernel.entry();
  entry_ = std::make_shared<Frame>(Frame{function, {}, {}});
  prepare(*entry_);
  for (u32 lane = 0; lane < warp_size; ++lane) {
    const Dim3 id = coordinates(thread(lane), block.grid.plan.block);
    std::tie(thread_ids[0][lane], thread_ids[1][lane], thread_ids[2][lane]) = std::tie(id.x, id.y, id.z);
  }
}

void Warp::prepare(Frame& frame) {
  frame.registers.resize(frame.function.rows);
  frame.patterns.resize(frame.function.rows);
  const auto fill = [&](Operand operand, u64 value) {
    std::fill_n(reinterpret_cast<u64*>(&frame.registers[operand.row]), warp_size, value);
  };
  fill(stack_register, frame.stack_begin);
  fill(parameter_register, reinterpret_cast<u64>(block.grid.parameters.get()));
  for (std::vector<std::byte>& stack : stacks)
    stack.resize(std::max<std::size_t>(stack.size(), frame.stack_end()));
}

void Warp::start() {
  live = low_bits(std::min<u64>(block.grid.plan.block.volume() - thread(0), warp_size));
  waiting_.assign(1, {.lanes = live, .pc = entry_->function.begin, .frame = entry_});
  polls_ = 0;
}

Warp::Turn Warp::run(u32 most_steps) {
  Turn turn;
  polled_ = changed_ = false;
  stall.reset();
  while (turn.steps < most_steps && !polled_ && choose_path()) {
    turn.steps += run_path(most_steps - turn.steps);
    if (path_.lanes == 0) continue;
    path_.rank = code_[path_.pc].rank;
    park(std::move(path_));
  }
  turn.polled = polled_ && !changed_ &&
                (stall || std::ranges::find(waiting_, State::ready, &Path::state) == waiting_.end());
  return turn;
}

bool Warp::choose_path() {
  auto first = std::ranges::min_element(waiting_, runs_before);
  if (first == waiting_.end()) return false;
  if (first->state != State::ready && meet_across_paths()) return choose_path();
  if (first->state > State::polling) return false;
  if (first->state == State::polling) {
    for (Path& path : waiting_) path.state = path.state == State::polling ? State::ready : path.state;
  }
  path_ = std::move(*first);
  waiting_.erase(first);
  rank_limit_ = ~0U;
  for (const Path& other : waiting_) {
    if (other.state == State::ready && other.frame == path_.frame)
      rank_limit_ = std::min(rank_limit_, other.rank);
  }
  use(path_);
  return true;
}

void Warp::use(const Path& path) {
  registers_ = path.frame->registers.data();
  patterns_ = path.frame->patterns.data();
  pc = path.pc;
  active = path.lanes;
}

u32 Warp::run_path(u32 most_steps) {
  Counters::Site* const sites = block.counters.sites.data();
  const int lanes = std::popcount(path_.lanes);
  const int idle_lanes = std::popcount(live) - lanes;
  const std::optional<u32> cause = path_.causes[0];
  u32 steps = 0;
  do {
    pc = path_.pc++;
    const Instruction& current = code_[pc];
    active = path_.lanes;
    if (current.guard) active &= current.skips_on ? ~test(*current.guard) : test(*current.guard);
    ++sites[pc].runs;
    sites[pc].lanes += current.guard ? std::popcount(active) : lanes;
    if (active != 0) current.run(*this);
  } while (++steps < most_steps && code_[path_.pc].rank < rank_limit_);
  if (cause) sites[*cause].idle_lanes += u64{steps} * idle_lanes;
  return steps;
}

void Warp::park(Path path) {
  const auto is_same_place = [&](const Path& other) {
    return other.pc == path.pc && other.rank == path.rank && other.frame == path.frame &&
           (other.state == State::at_barrier) == (path.state == State::at_barrier);
  };
  const auto same = std::ranges::find_if(waiting_, is_same_place);
  if (same == waiting_.end()) return waiting_.push_back(std::move(path));
  if (same->causes[0] == path.causes[0]) same->causes = {same->causes[1]};
  same->lanes |= path.lanes;
  if (path.state != State::at_barrier) same->state = State::ready;
}

void Warp::split(Mask lanes, u32 to, u32 rank, State state, std::shared_ptr<Frame> frame) {
  path_.lanes &= ~lanes;
  rank_limit_ = 0;
  park({lanes, to, rank, state, std::move(frame), path_.causes});
}

void Warp::branch(const Jump& jump) {
  if (active != path_.lanes) {
    Counters::Site& site = block.counters.sites[pc];
    ++site.divergent;
    if (path_.lanes == live) path_.causes = {};
    if (path_.causes[0] != pc) path_.causes = {pc, path_.causes[0]};
    site.nested += path_.causes[1] ? 1 : 0;
  }
  if (instruction().guard) block.barriers.note_step(*this);
  const bool goes_round = jump.rank != code_[jump.pc].rank;
  if (goes_round && polls_ >= patience) {
    polls_ = 0;
    polled_ = true;
    return split(active, jump.pc, jump.rank, State::polling, path_.frame);
  }
  if (active != path_.lanes || jump.rank >= rank_limit_)
    return split(active, jump.pc, jump.rank, State::ready, path_.frame);
  path_.pc = jump.pc;
}

void Warp::call(const Function& callee, std::span<const Slot> arguments, std::span<const Slot> results) {
  constexpr u32 deepest = 1024;
  const Frame& caller = frame();
  const auto stack_begin = static_cast<u32>(round_up(caller.stack_end(), 64));
  const u32 lane = std::countr_zero(active);
  if (caller.depth == deepest || stack_begin + callee.stack_bytes > most_stack_bytes)
    block.halt(FaultKind::out_of_bounds, *this, lane, "the stack overflows: it takes 1024 calls or 512 KiB");
  if (!std::ranges::equal(arguments, callee.parameters, {}, &Slot::bytes, &Slot::bytes) ||
      !std::ranges::equal(results, callee.results, {}, &Slot::bytes, &Slot::bytes))
    block.halt(FaultKind::trap, *this, lane, "the function that is called has other parameters");

  auto entered = std::make_shared<Frame>(
      Frame{callee, {}, {}, stack_begin, caller.depth + 1, path_.frame, path_.pc, results});
  prepare(*entered);
  for_each_lane(active, [&](u32 each) {
    std::byte* stack = stacks[each].data();
    for (std::size_t i = 0; i < arguments.size(); ++i)
      std::copy_n(stack + caller.stack_begin + arguments[i].offset, arguments[i].bytes,
                  stack + stack_begin + callee.parameters[i].offset);
  });
  split(active, callee.begin, code_[callee.begin].rank, State::ready, std::move(entered));
}

void Warp::leave_function() {
  const Frame& callee = frame();
  if (!callee.caller) return exit();
  for_each_lane(active, [&](u32 lane) {
    std::byte* stack = stacks[lane].data();
    for (std::size_t i = 0; i < callee.results.size(); ++i) {
      std::copy_n(stack + callee.stack_begin + callee.function.results[i].offset, callee.results[i].bytes,
                  stack + callee.caller->stack_begin + callee.results[i].offset);
    }
  });
  split(active, callee.return_pc, code_[callee.return_pc].rank, State::ready, callee.caller);
}

void Warp::exit() {
  live &= ~active;
  path_.lanes &= ~active;
  rank_limit_ = 0;
  block.barriers.note_exit();
}

void Warp::wait_at_barrier() { split(active, pc, instruction().rank, State::at_barrier, path_.frame); }

void Warp::retry(std::function<std::string()> awaited) {
  stall = {pc, static_cast<u32>(std::countr_zero(active)), std::move(awaited)};
  polled_ = true;
  // Lanes that met from several paths are parked by `meet_across_paths`.
  retries_ = !meeting_.empty();
  Counters::Site& site = block.counters.sites[pc];
  --site.runs;  // They count when they pass.
  site.lanes -= std::popcount(active);
  if (!retries_) split(active, pc, instruction().rank, State::polling, path_.frame);
}

void Warp::leave_barrier(const std::function<bool(const Path&)>& is_that, u64 result) {
  Lanes<u64> results;
  results.fill(result);
  for (Path& path : std::exchange(waiting_, {})) {
    if (path.state == State::at_barrier && is_that(path)) {
      use(path);
      if (!instruction().writes.empty()) write_any(instruction().writes.front(), results);
      path.state = State::ready;
      path.rank = code_[++path.pc].rank;
    }
    park(std::move(path));
  }
}

bool Warp::meet(const Lanes<u64>& members) {
  Mask late = 0;
  for_each_lane(active, [&](u32 lane) { late |= (members[lane] & live & ~active) != 0 ? 1U << lane : 0; });
  if (late == 0) return true;
  if (!meeting_.empty()) return false;
  Counters::Site& site = block.counters.sites[pc];
  site.runs -= late == active ? 1 : 0;  // They count when they run.
  site.lanes -= std::popcount(late);
  split(late, pc, instruction().rank, State::awaiting_lanes, path_.frame);
  return (active &= ~late) != 0;
}

bool Warp::meet_all() {
  Lanes<u64> members;
  members.fill(all_lanes);
  return (active | ~live) == all_lanes || meet(members);
}

// The members are the first operand that a warp-wide instruction reads.
bool Warp::meet_across_paths() {
  for (const Path& first : waiting_) {
    if (first.state != State::awaiting_lanes) continue;
    const Instruction& kind = code_[first.pc];
    use(first);
    const Mask members =
        live & (kind.has_members ? read<u32>(kind.reads.front())[std::countr_zero(first.lanes)] : all_lanes);
    std::vector<Path> met;
    for (const Path& path : waiting_) {
      const Instruction& other = code_[path.pc];
      const bool is_alike = kind.has_members
                                ? other.opcode == kind.opcode && other.writes.size() == kind.writes.size()
                                : &other == &kind;
      if (path.state != State::awaiting_lanes || !is_alike || (path.lanes & members) == 0) continue;
      met.push_back(path);
      met.back().lanes &= members;
    }
    active = 0;
    for (const Path& path : met) active |= path.lanes;
    if (active != members || members == 0) continue;

    meeting_ = std::move(met);
    path_.frame = first.frame;
    ++block.counters.sites[pc].runs;
    block.counters.sites[pc].lanes += std::popcount(active);
    kind.run(*this);
    for (Path& path : waiting_) path.lanes &= ~members;
    std::erase_if(waiting_, [](const Path& path) { return path.lanes == 0; });
    const bool stays = std::exchange(retries_, false);
    for (Path& path : std::exchange(meeting_, {})) {
      const u32 next = stays ? path.pc : path.pc + 1;
      park({path.lanes, next, code_[next].rank, stays ? State::polling : State::ready, std::move(path.frame),
            path.causes});
    }
    return true;
  }
  return false;
}

void Warp::note_change() {
  polls_ = 0;
  changed_ = true;
  block.barriers.note_step(*this);
}

void Warp::note_stall(u32 lane, std::function<std::string()> awaited) {
  stall = {pc, lane, std::move(awaited)};
  polls_ = patience;
}

}  // namespace anywarp::sim
