#include "sim/machine/mbarrier.hpp"

#include "base/fail.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/cluster.hpp"

namespace anywarp::sim {
namespace {

/// The limit of both of an mbarrier's counts.
constexpr i64 most_pending = (1 << 20) - 1;
/// What shared memory holds in an mbarrier's place, so that a store over it shows.
constexpr std::string_view mbarrier_mark = "mbarrier";

template <class... Values>
void report_misuse(Warp& warp, u32 lane, fmt::format_string<const Values&...> format,
                   const Values&... values) {
  warp.block.report(FaultKind::bad_mbarrier, warp, lane, std::nullopt,
                    [&] { return fmt::format(format, values...); });
}

}  // namespace

Mbarrier::Mbarrier(Warp& warp, const SharedPlace& place, u32 count)
    : block_(place.block),
      address_(place.address),
      expected_(count),
      missing_arrivals_(count),
      maker_(warp.agent),
      made_at_(block_->ordering != nullptr ? block_->ordering->now() : 0),
      made_at_pc_(warp.pc) {}

void Mbarrier::initialise(Warp& warp, u32 lane, const SharedPlace& place, u32 count) {
  if (count == 0 || count > most_pending)
    report_misuse(warp, lane, "an mbarrier expects 1 to {} arrivals, but is given {}", most_pending, count);
  std::memcpy(place.data(), mbarrier_mark.data(), bytes);
  place.block->mbarriers.insert_or_assign(place.address, Mbarrier(warp, place, count));
}

Mbarrier* Mbarrier::find(Warp& warp, u32 lane, const SharedPlace& place) {
  Block& owner = *place.block;
  if (owner.async_races && &owner != &warp.block)
    owner.async_races->visit(warp, {warp, lane, AsyncRaces::Actor::thread, warp.agent, true});
  const auto found = owner.mbarriers.find(place.address);
  if (found == owner.mbarriers.end() || std::memcmp(place.data(), mbarrier_mark.data(), bytes) != 0) {
    report_misuse(warp, lane, "the mbarrier at {} {}", owner.describe_shared(place.address),
                  found == owner.mbarriers.end() ? "is not initialised" : "has been overwritten");
    return nullptr;
  }
  Mbarrier& barrier = found->second;
  if (owner.ordering != nullptr && !owner.ordering->precedes(barrier.maker_, barrier.made_at_, warp.agent)) {
    warp.block.report(FaultKind::bad_mbarrier, warp, lane, barrier.made_at_pc_, [&] {
      return fmt::format("{} may not be initialised yet: no {} follows line {}", barrier.name(),
                         &owner == &warp.block ? "barrier" : "cluster barrier that releases it",
                         owner.kernel.line_of(barrier.made_at_pc_));
    });
  }
  return &barrier;
}

void Mbarrier::invalidate() { block_->mbarriers.erase(u32{address_}); }

u64 Mbarrier::arrive(Warp& warp, u32 lane, u32 count, bool drops) {
  const u64 phase = phase_;
  if (count > missing_arrivals_) {
    report_misuse(warp, lane, "{} gets more than the {} arrivals that a phase expects", name(), expected_);
    return phase;
  }
  if (block_->ordering != nullptr) {
    if (!was_awaited_) {
      report_misuse(warp, lane,
                    "{} gets more than the {} arrivals that a phase expects, before any thread has seen that "
                    "phase end",
                    name(), expected_);
    }
    block_->ordering->release(warp.agent, arriving_);
  }
  warp.note_change();
  missing_arrivals_ -= count;
  if (drops) expected_ -= count;
  end_phase_if_complete();
  return phase;
}

void Mbarrier::expect_bytes(Warp& warp, u32 lane, u32 count) { change_bytes(warp, lane, count); }

void Mbarrier::complete_bytes(Warp& warp, u32 lane, u32 count) {
  if (block_->ordering != nullptr) {
    block_->ordering->release(warp.agent, arriving_);
    cover(agent());
  }
  change_bytes(warp, lane, -i64{count});
}

void Mbarrier::change_bytes(Warp& warp, u32 lane, i64 change) {
  missing_bytes_ += change;
  if (std::abs(missing_bytes_) > most_pending)
    report_misuse(warp, lane, "{} counts {} bytes, but holds at most {}", name(), missing_bytes_,
                  most_pending);
  warp.note_change();
  end_phase_if_complete();
}

void Mbarrier::end_phase_if_complete() {
  if (missing_arrivals_ != 0 || missing_bytes_ != 0) return;
  missing_arrivals_ = expected_;
  ended_ = arriving_;
  was_awaited_ = false;
  ++phase_;
}

bool Mbarrier::test(Warp& warp, u32 lane, u64 parity) {
  if (block_ != &warp.block) report_misuse(warp, lane, "only its own block can wait on {}", name());
  if ((parity ^ phase_) % 2 == 0) {
    warp.note_stall(lane, [block = block_, address = address_] {
      const auto found = block->mbarriers.find(address);
      return found != block->mbarriers.end() ? found->second.describe_wait() : "an invalidated mbarrier";
    });
    return false;
  }
  was_awaited_ = true;
  if (block_->ordering != nullptr) block_->ordering->acquire(warp.agent, ended_);
  return true;
}

u32 Mbarrier::agent() const {
  return block_->ordering->agent(Ordering::Queue::mbarrier, block_->rank, address_);
}

void Mbarrier::cover(u32 other_agent) { arriving_.advance(other_agent, block_->ordering->tick()); }

std::string Mbarrier::name() const { return "the mbarrier at " + block_->describe_shared(address_); }

std::string Mbarrier::describe_wait() const {
  return fmt::format("{}, whose phase {} lacks {} of {} arrivals and {} {} bytes{}", name(), phase_,
                     missing_arrivals_, expected_, missing_bytes_ < 0 ? "has had" : "lacks",
                     std::abs(missing_bytes_), missing_bytes_ < 0 ? " too many" : "");
}

}  // namespace anywarp::sim
