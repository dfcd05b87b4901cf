#include "sim/observers/races.hpp"

#include "base/fail.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;
using Strength = MemoryUse::Strength;

void join(Races::Clock& to, const Races::Clock& from) {
  for (u32 i = 0; i < warp_size; ++i) to[i] = std::max(to[i], from[i]);
}

std::string describe_place(const Block& block, u32 address) {
  const Region& region = nearest_region(block.grid.shared, address);
  return fmt::format("byte {} of {}", address - region.begin, describe(region, Space::shared));
}

}  // namespace

Races::Races(Block& block) : block_(block), warps_(block.warps.size()) {
  for (const Instruction& instruction : block.kernel.code) {
    const std::optional<MemoryUse>& use = instruction.memory;
    if (use && (use->space == Space::shared || use->space == Space::generic))
      cell_shift_ = std::min<u32>(cell_shift_, std::countr_zero(use->bytes));
  }
  cells_.resize((block.shared.size() >> cell_shift_) + 1);
}

void Races::start() {
  if (time_ > 1U << 31) {
    std::ranges::fill(cells_, Cell{});
    warps_.assign(warps_.size(), {});
    published_ = {};
    time_ = 1;
  }
  written_.assign(cells_.size(), 0);
  unwritten_cells_ = 0;
  for (const Region& region : block_.grid.shared) {
    if (region.bytes != 0)
      unwritten_cells_ +=
          ((region.begin + region.bytes - 1) >> cell_shift_) - (region.begin >> cell_shift_) + 1;
  }
  meet_as_block();
}

void Races::meet_as_block() {
  block_met_ = ++time_;
  deferred_.clear();
  written_since_meeting_ = false;
}

void Races::meet_as_warp(u32 warp, Mask lanes, bool all_live) {
  WarpState& state = warps_[warp];
  ++time_;
  if (all_live) return void(state.known[warp] = time_);
  state.of_lanes.resize(warp_size);
  Clock common{};
  for_each_lane(lanes, [&](u32 lane) { join(common, state.of_lanes[lane]); });
  for_each_lane(lanes, [&](u32 lane) { common[lane] = time_; });
  for_each_lane(lanes, [&](u32 lane) { state.of_lanes[lane] = common; });
}

void Races::release(u32 warp, Clock& to) {
  join(to, warps_[warp].known);
  to[warp] = ++time_;
}

void Races::acquire(u32 warp, const Clock& from) { join(warps_[warp].known, from); }

void Races::fence(u32 warp) { release(warp, warps_[warp].fenced); }

bool Races::races_with(const Touch& earlier, const Touch& later) const {
  if (earlier.time < block_met_ || earlier.thread == later.thread || (earlier.is_atomic && later.is_atomic))
    return false;
  const WarpState& state = warps_[later.thread / warp_size];
  if (earlier.time < state.known[earlier.thread / warp_size]) return false;
  return earlier.thread / warp_size != later.thread / warp_size || state.of_lanes.empty() ||
         earlier.time >= state.of_lanes[later.thread % warp_size][earlier.thread % warp_size];
}

void Races::report(const Touch& earlier, bool earlier_writes, const Touch& later, bool later_writes,
                   u32 address) {
  block_.report({FaultKind::race, later.pc, earlier.pc}, later.thread, [&] {
    const bool same_warp = earlier.thread / warp_size == later.thread / warp_size;
    const inspect::SourceLine& other = block_.kernel.lines[block_.kernel.code[earlier.pc].line];
    return fmt::format("thread {} {} {}, which thread {} of {} warp {} at line {}, with no {} between them",
                       later.thread, later_writes ? "writes" : "reads", describe_place(block_, address),
                       earlier.thread, same_warp ? "the same" : "another",
                       earlier_writes ? "writes" : "reads", other.line,
                       same_warp ? "__syncwarp() or __syncthreads()" : "__syncthreads()");
  });
}

template <class Visit>
void Races::for_each_cell(const Request& access, Visit visit) {
  const u32 count = access.bytes >> cell_shift_;
  for_each_lane(access.lanes, [&](u32 lane) {
    Touch touch = access.first_lane;
    touch.thread += lane;
    for (u32 i = 0; i < count; ++i) visit((access.addresses[lane] >> cell_shift_) + i, touch, lane);
  });
}

Races::Request Races::describe(const Access& access) const {
  Request read;
  read.first_lane = {time_, access.warp.pc, static_cast<u16>(access.warp.thread(0)),
                     access.use.strength == Strength::atomic};
  read.lanes = access.shared;
  read.bytes = access.use.bytes;
  std::ranges::copy(access.addresses, read.addresses.begin());
  return read;
}

void Races::check(const Access& access, Mask changed) {
  constexpr std::size_t most_deferred = 8192;
  const MemoryUse& use = access.use;
  const u32 warp = access.warp.index;
  if (use.strength != Strength::plain && use.kind != Kind::store) acquire(warp, published_);
  const Request request = describe(access);
  if (use.kind == Kind::load || use.kind == Kind::update)
    check_read(request, use.kind == Kind::load && written_since_meeting_);
  if (use.kind != Kind::load) {
    check_write(request, use.kind == Kind::store ? changed : all_lanes, true);
  } else if (written_since_meeting_) {
    remember(request);
  } else {
    deferred_.push_back(request);
    if (deferred_.size() == most_deferred) remember_deferred();
  }
  if (use.releases) fence(warp);
  if (use.strength != Strength::plain && use.writes()) join(published_, warps_[warp].fenced);
}

void Races::check_early_write(const Access& access) { check_write(describe(access), 0, false); }

void Races::check_read(const Request& read, bool may_race) {
  if (!may_race && unwritten_cells_ == 0) return;
  for_each_cell(read, [&](u32 cell, const Touch& touch, u32 /*lane*/) {
    if (written_[cell] == 0) {
      block_.report({FaultKind::unwritten_read, touch.pc, std::nullopt}, touch.thread, [&] {
        return fmt::format("read of {}, which no thread has written yet",
                           describe_place(block_, cell << cell_shift_));
      });
    } else if (may_race && races_with(cells_[cell].write, touch)) {
      report(cells_[cell].write, true, touch, false, cell << cell_shift_);
    }
  });
}

void Races::check_write(const Request& write, Mask changed, bool lands) {
  remember_deferred();
  written_since_meeting_ = true;
  for_each_cell(write, [&](u32 number, const Touch& touch, u32 lane) {
    Cell& cell = cells_[number];
    if ((changed >> lane & 1) != 0 && races_with(cell.write, touch))
      report(cell.write, true, touch, true, number << cell_shift_);
    for (const Touch& read : cell.reads) {
      if (races_with(read, touch)) report(read, false, touch, true, number << cell_shift_);
    }
    if (!lands) return;
    cell.write = touch;
    unwritten_cells_ -= std::exchange(written_[number], 1) == 0 ? 1 : 0;
  });
}

void Races::remember(const Request& read) {
  const u32 warp = read.first_lane.thread / warp_size;
  for_each_cell(read, [&](u32 cell, const Touch& touch, u32 /*lane*/) {
    auto& [latest, other] = cells_[cell].reads;
    const bool other_matters_more =
        latest.thread / warp_size == warp && other.thread / warp_size != warp && other.time >= block_met_;
    if (latest.thread != touch.thread && !other_matters_more) other = latest;
    latest = touch;
  });
}

void Races::remember_deferred() {
  for (const Request& read : deferred_) remember(read);
  deferred_.clear();
}

}  // namespace anywarp::sim
