#include "tiles/hopper/ring.hpp"

namespace anywarp::tiles {

Ring::Ring(const Plan& plan, const LoadGroup& group, u32 stage_count, u32 copiers)
    : stages(stage_count),
      is_shared(std::ranges::any_of(group.tiles, [&](u32 tile) { return plan.tiles.at(tile).is_multicast; })),
      is_for_wgmma(plan.arrangement.engine == Engine::wgmma),
      producers_((plan.takes(group, Route::tma) ? 1 : 0) +
                 (plan.takes(group, Route::cp_async) || plan.takes(group, Route::registers) ? copiers : 0)),
      consumers_(plan.threads() / 32 * (is_shared ? plan.cluster : 1)),
      mbarriers_(Memory::shared(DType::u64, 2 * stages, {nullptr, 0})) {}

void Ring::initialise() const {
  for (u32 stage = 0; stage < stages; ++stage) {
    ptx::mbarrier_init(full(stage), producers_);
    ptx::mbarrier_init(empty(stage), consumers_);
  }
}

void Ring::release(const Value<u32>& stage, bool lanes_have_read) const {
  if (lanes_have_read) sync_warp();
  ptx::mbarrier_arrive_for_warp(empty(stage), is_shared ? 2 : 1);
}

Value<u32> Cursor::advance() {
  const Value<u32> stage = ring.stages == 1 ? Value<u32>(0) : Value<u32>(stage_);
  const Value<bool> wraps = stage + 1 == ring.stages;
  stage_ = select(wraps, 0U, stage + 1);
  parity_ ^= cast<u32>(wraps);
  return stage;
}

Value<u32> Cursor::await_empty() {
  ptx::mbarrier_wait(ring.empty(stage_), parity_ ^ 1);
  return advance();
}

Value<u32> Cursor::await_full() {
  // Where lanes read their operands themselves, the compiler no longer sees that they agree on the stage.
  if (!ring.is_for_wgmma) stage_ = shuffle(Value<u32>(stage_), 0);
  ptx::mbarrier_wait(ring.full(stage_), parity_);
  return advance();
}

}  // namespace anywarp::tiles
