#include "sim/observers/races.hpp"

#include "base/fail.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;
using Strength = MemoryUse::Strength;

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

Races::Races(Block& block) : block_(block), ordering_(*block.ordering), of_lanes_(block.warps.size()) {
  for (const Instruction& instruction : block.kernel.code) {
    const std::optional<MemoryUse>& use = instruction.memory;
    if (use && (use->space == Space::shared || use->space == Space::generic))
      cell_shift_ = std::min<u32>(cell_shift_, std::countr_zero(use->bytes));
  }
  cells_.resize((block.shared.size() >> cell_shift_) + 1);
}

void Races::start() {
  if (ordering_.started() < block_met_) {
    std::ranges::fill(cells_, Cell{});
    of_lanes_.assign(of_lanes_.size(), {});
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
  block_met_ = ordering_.tick();
  deferred_.clear();
  remember_deferred();
  any_written_ = false;
  written_since_meeting_.clear(block_.shared.size());
}

void Races::meet_as_warp(u32 warp, Mask lanes, bool all_live) {
  const u32 time = ordering_.tick();
  const u32 agent = block_.warps[warp].agent;
  if (all_live) return ordering_.known_to(agent).advance(agent, time);
  std::vector<LaneClock>& clocks = of_lanes_[warp];
  clocks.resize(warp_size);
  LaneClock common{};
  for_each_lane(lanes, [&](u32 lane) {
    for (u32 i = 0; i < warp_size; ++i) common[i] = std::max(common[i], clocks[lane][i]);
  });
  for_each_lane(lanes, [&](u32 lane) { common[lane] = time; });
  for_each_lane(lanes, [&](u32 lane) { clocks[lane] = common; });
}

bool Races::races_with(const Touch& earlier, const Touch& later) const {
  if (earlier.time < block_met_ || earlier.thread() == later.thread() ||
      (earlier.is_atomic() && later.is_atomic()))
    return false;
  const Warp& first = block_.warps[earlier.thread() / warp_size];
  const Warp& second = block_.warps[later.thread() / warp_size];
  if (ordering_.known_to(second.agent).has_ended(first.agent, earlier.time)) return false;
  const std::vector<LaneClock>& clocks = of_lanes_[second.index];
  return &first != &second || clocks.empty() ||
         earlier.time >= clocks[later.thread() % warp_size][earlier.thread() % warp_size];
}

void Races::report(const Touch& earlier, bool earlier_writes, const Touch& later, bool later_writes,
                   u32 address) {
  block_.report({FaultKind::race, later.pc(), earlier.pc()}, later.thread(), [&] {
    const bool same_warp = earlier.thread() / warp_size == later.thread() / warp_size;
    return fmt::format("thread {} {} {}, which thread {} of {} warp {} at line {}, with no {} between them",
                       later.thread(), later_writes ? "writes" : "reads", block_.describe_shared(address),
                       earlier.thread(), same_warp ? "the same" : "another",
                       earlier_writes ? "writes" : "reads", block_.kernel.line_of(earlier.pc()),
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
  if (use.kind == Kind::load) {
    deferred_.emplace_back(access, ordering_.now());
    check_deferred_read();
    if (!access.pattern->is_kept) remember_deferred();
    return;
  }
  const Request write(access, ordering_.now());
  if (use.kind == Kind::update) check_read(write, false);
  check_write(write, use.kind == Kind::store ? changed : all_lanes, true);
}

void Races::check_load(const Warp& warp, u32 bytes, u32 first, const Pattern& pattern) {
  deferred_.emplace_back(warp, ordering_.now(), warp.active, bytes, first, pattern);
  check_deferred_read();
}

void Races::check_deferred_read() {
  constexpr std::size_t most_deferred = 8192;
  const bool may_race = any_written_ && written_since_meeting_.meet(deferred_.back());
  if (may_race || unwritten_cells_ != 0) check_read(deferred_.back(), may_race);
  if (deferred_.size() == most_deferred) remember_deferred();
}

void Races::check_early_write(const Access& access) { check_write({access, ordering_.now()}, 0, false); }

inline void Races::mark_written(u32 cell) {
  if (unwritten_cells_ != 0) unwritten_cells_ -= std::exchange(written_[cell], 1) == 0 ? 1 : 0;
}

inline void Races::check_cell_written(u32 pc, u32 thread, u32 cell) {
  if (written_[cell] != 0 || block_.kernel.code[pc].is_librarys) return;
  block_.report({FaultKind::unwritten_read, pc, std::nullopt}, thread, [&] {
    return fmt::format("read of {}, which no thread has written yet",
                       block_.describe_shared(cell << cell_shift_));
  });
}

void Races::note_written(u32 address, u32 bytes) {
  for (u32 cell = address >> cell_shift_; cell << cell_shift_ < address + bytes; ++cell) mark_written(cell);
}

void Races::check_written(u32 pc, u32 thread, u32 address, u32 bytes) {
  for (u32 cell = address >> cell_shift_; cell << cell_shift_ < address + bytes; ++cell)
    check_cell_written(pc, thread, cell);
}

void Races::check_read(const Request& read, bool may_race) {
  if (!may_race) {
    u8 all_written = 1;
    if (unwritten_cells_ != 0)
      for_each_cell(read, [&](u32 cell, Touch /*touch*/, u32 /*lane*/) { all_written &= written_[cell]; });
    if (all_written != 0) return;
  }
  for_each_cell(read, [&](u32 cell, Touch touch, u32 /*lane*/) {
    check_cell_written(touch.pc(), touch.thread(), cell);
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
    mark_written(number);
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
