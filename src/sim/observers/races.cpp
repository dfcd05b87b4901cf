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

Races::Request::Request(const Warp& warp, u32 time, Mask active, u32 width, u32 start, const Pattern& shape)
    : first_lane{time, warp.thread(0) | warp.pc << Touch::pc_shift},
      lanes(active),
      bytes(width),
      first(start),
      pattern(&shape) {}

Races::Request::Request(const Access& access, u32 time)
    : Request(access.warp, time, access.shared, access.use.bytes, access.first, *access.pattern) {
  if (access.use.strength == Strength::atomic) first_lane.bits |= Touch::atomic_bit;
}

template <class Visit>
void Races::Pieces::for_each_word(const Request& request, Visit visit) {
  const u64 first = (request.first + request.pattern->lowest) / 64;
  const u64 last = (request.first + request.pattern->highest) / 64;
  for (u64 word = first / 64; word <= last / 64; ++word)
    visit(word, (word == first / 64 ? ~u64{0} << first % 64 : ~u64{0}) &
                    (word == last / 64 ? low_bits(last % 64 + 1) : ~u64{0}));
}

void Races::Pieces::add(const Request& request) {
  for_each_word(request, [&](u64 word, u64 bits) { words_[word] |= bits; });
}

bool Races::Pieces::meet(const Request& request) const {
  u64 common = 0;
  for_each_word(request, [&](u64 word, u64 bits) { common |= words_[word] & bits; });
  return common != 0;
}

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
  remember_deferred();
  any_written_ = false;
  written_since_meeting_.clear(block_.shared.size());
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
  if (earlier.time < block_met_ || earlier.thread() == later.thread() ||
      (earlier.is_atomic() && later.is_atomic()))
    return false;
  const WarpState& state = warps_[later.thread() / warp_size];
  if (earlier.time < state.known[earlier.thread() / warp_size]) return false;
  return earlier.thread() / warp_size != later.thread() / warp_size || state.of_lanes.empty() ||
         earlier.time >= state.of_lanes[later.thread() % warp_size][earlier.thread() % warp_size];
}

void Races::report(const Touch& earlier, bool earlier_writes, const Touch& later, bool later_writes,
                   u32 address) {
  block_.report({FaultKind::race, later.pc(), earlier.pc()}, later.thread(), [&] {
    const bool same_warp = earlier.thread() / warp_size == later.thread() / warp_size;
    const inspect::SourceLine& other = block_.kernel.lines[block_.kernel.code[earlier.pc()].line];
    return fmt::format("thread {} {} {}, which thread {} of {} warp {} at line {}, with no {} between them",
                       later.thread(), later_writes ? "writes" : "reads", describe_place(block_, address),
                       earlier.thread(), same_warp ? "the same" : "another",
                       earlier_writes ? "writes" : "reads", other.line,
                       same_warp ? "__syncwarp() or __syncthreads()" : "__syncthreads()");
  });
}

template <class Visit>
void Races::for_each_cell(const Request& access, Visit visit) {
  const u32 count = access.bytes >> cell_shift_;
  for_each_lane(access.lanes, [&](u32 lane) {
    const Touch touch{access.first_lane.time, access.first_lane.bits + lane};
    const u32 first = static_cast<u32>(access.first + access.pattern->distances[lane]) >> cell_shift_;
    for (u32 i = 0; i < count; ++i) visit(first + i, touch, lane);
  });
}

void Races::check(const Access& access, Mask changed) {
  const MemoryUse& use = access.use;
  const u32 warp = access.warp.index;
  if (use.strength != Strength::plain && use.kind != Kind::store) acquire(warp, published_);
  if (use.kind == Kind::load) {
    deferred_.emplace_back(access, time_);
    check_deferred_read();
    if (!access.pattern->is_kept) remember_deferred();
    return;
  }
  const Request write(access, time_);
  if (use.kind == Kind::update) check_read(write, false);
  check_write(write, use.kind == Kind::store ? changed : all_lanes, true);
  if (use.releases) fence(warp);
  if (use.strength != Strength::plain) join(published_, warps_[warp].fenced);
}

void Races::check_load(const Warp& warp, u32 bytes, u32 first, const Pattern& pattern) {
  deferred_.emplace_back(warp, time_, warp.active, bytes, first, pattern);
  check_deferred_read();
}

void Races::check_deferred_read() {
  constexpr std::size_t most_deferred = 8192;
  const bool may_race = any_written_ && written_since_meeting_.meet(deferred_.back());
  if (may_race || unwritten_cells_ != 0) check_read(deferred_.back(), may_race);
  if (deferred_.size() == most_deferred) remember_deferred();
}

void Races::check_early_write(const Access& access) { check_write({access, time_}, 0, false); }

void Races::check_read(const Request& read, bool may_race) {
  if (!may_race) {
    u8 all_written = 1;
    if (unwritten_cells_ != 0)
      for_each_cell(read, [&](u32 cell, Touch /*touch*/, u32 /*lane*/) { all_written &= written_[cell]; });
    if (all_written != 0) return;
  }
  const bool may_read_ahead = block_.kernel.code[read.first_lane.pc()].is_librarys;
  for_each_cell(read, [&](u32 cell, Touch touch, u32 /*lane*/) {
    if (written_[cell] == 0 && !may_read_ahead) {
      block_.report({FaultKind::unwritten_read, touch.pc(), std::nullopt}, touch.thread(), [&] {
        return fmt::format("read of {}, which no thread has written yet",
                           describe_place(block_, cell << cell_shift_));
      });
    }
    for (const Touch& write : cells_[cell].writes) {
      if (may_race && races_with(write, touch)) report(write, true, touch, false, cell << cell_shift_);
    }
  });
}

void Races::check_write(const Request& write, Mask changed, bool lands) {
  any_written_ = true;
  for (; covered_ < deferred_.size(); ++covered_) deferred_pieces_.add(deferred_[covered_]);
  if (deferred_pieces_.meet(write)) remember_deferred();
  written_since_meeting_.add(write);
  for_each_cell(write, [&](u32 number, Touch touch, u32 lane) {
    Cell& cell = cells_[number];
    if (std::max(cell.writes[0].time, cell.reads[0].time) >= block_met_)
      check_cell(number, touch, (changed >> lane & 1) != 0);
    if (!lands) return;
    remember(cell.writes, touch);
    if (unwritten_cells_ != 0) unwritten_cells_ -= std::exchange(written_[number], 1) == 0 ? 1 : 0;
  });
}

void Races::check_cell(u32 number, Touch write, bool changes) {
  for (const Touch& earlier : cells_[number].writes) {
    if (changes && races_with(earlier, write)) report(earlier, true, write, true, number << cell_shift_);
  }
  for (const Touch& read : cells_[number].reads) {
    if (races_with(read, write)) report(read, false, write, true, number << cell_shift_);
  }
}

inline void Races::remember(History& history, Touch touch) const {
  auto& [latest, other] = history;
  const auto danger = [&](Touch of) {
    return std::tuple(of.time >= block_met_, !of.is_atomic(),
                      of.thread() / warp_size != touch.thread() / warp_size);
  };
  const bool is_covered = latest.time < block_met_ ||
                          (latest.thread() == touch.thread() && (latest.is_atomic() || !touch.is_atomic()));
  if (!is_covered && danger(latest) >= danger(other)) other = latest;
  latest = touch;
}

void Races::remember_deferred() {
  for (const Request& read : deferred_)
    for_each_cell(read, [&](u32 cell, Touch touch, u32 /*lane*/) { remember(cells_[cell].reads, touch); });
  deferred_.clear();
  deferred_pieces_.clear(block_.shared.size());
  covered_ = 0;
}

}  // namespace anywarp::sim
