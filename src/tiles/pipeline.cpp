#include "tiles/pipeline.hpp"

#include <deque>

#include "tiles/block.hpp"
#include "tiles/ptx.hpp"

namespace anywarp::tiles {
namespace {

class Unspecialised : public BlockRewriter {
 public:
  using BlockRewriter::BlockRewriter;

 protected:
  void load_alone(const LoadGroup& group) override {
    if (group.is_in_loop) sync_block();
    copy_tiles(group, 0);
    sync_block();
    set_stage(group, 0);
  }

  void run_pipeline(const LoadGroup& group) override {
    const Range range = range_of(group);
    if (group.is_in_loop) sync_block();
    if (plan.takes(group, Route::cp_async)) return run_with_cp_async(group, range);
    when(range.begin < range.end, [&] { run_through_registers(group, range); });
  }

 private:
  /// The words that wait in a thread's registers, by tile.
  using Fetched = std::map<u32, std::deque<Var<Dynamic>>>;

  Copier copier(u32 tile) const { return {plan, tile, {thread_rank(), plan.threads()}}; }

  void copy_tiles(const LoadGroup& group, const Value<u32>& stage) {
    for_each_load(group, [&](u32 tile, const TileSource& source) {
      copier(tile).copy(source, stages.tile(tile, stage));
    });
  }

  /// Each round starts the copies into the stage that the round before has used.
  void run_with_cp_async(const LoadGroup& group, const Range& range) {
    const u32 count = stages.count(group);
    const auto start = [&](const Value<i32>& index, const Value<u32>& stage) {
      when(index < range.end, [&] {
        set_round(group, index);
        copy_tiles(group, stage);
      });
      ptx::cp_async_commit();
    };
    for_range(0U, count - 1,
              [&](const Value<u32>& stage) { start(range.begin + cast<i32>(stage) * range.step, stage); });
    Var<u32> next;
    Var<u32> free = count - 1;
    for_range(range.begin, range.end, range.step, [&](const Value<i32>& index) {
      const Value<u32> stage = next;
      if (count > 1) ptx::cp_async_wait(count - 2);
      sync_block();
      start(index + static_cast<i32>(count - 1) * range.step, free);
      if (count == 1) {
        ptx::cp_async_wait(0);
        sync_block();
      }
      run_body(group, index, stage);
      free = stage;
      next = select(stage + 1 == count, 0U, stage + 1);
    });
  }

  /// While one round is multiplied, the next is on its way from memory to registers, and goes from there into
  /// the other of two stages. So a round needs one barrier.
  void run_through_registers(const LoadGroup& group, const Range& range) {
    Fetched fetched;
    const auto fetch = [&](const Value<i32>& index, bool is_inside = false) {
      set_round(group, index);
      for_each_load(group, [&](u32 tile, const TileSource& source) {
        if (!copier(tile).can_fetch()) return;
        const Pack words = copier(tile).fetch(source, is_inside);
        const auto [kept, is_new] = fetched.try_emplace(tile, words.begin(), words.end());
        for (std::size_t i = 0; i < words.size() && !is_new; ++i) kept->second[i] = words[i];
      });
    };
    const auto stage_all = [&](const Value<i32>& index, const Value<u32>& stage) {
      for (const auto& [tile, words] : fetched)
        copier(tile).stage({words.begin(), words.end()}, stages.tile(tile, stage));
      if (fetched.size() == group.tiles.size()) return;
      when(index < range.end, [&] {
        set_round(group, index);
        for_each_load(group, [&](u32 tile, const TileSource& source) {
          if (!fetched.contains(tile)) copier(tile).copy(source, stages.tile(tile, stage));
        });
      });
    };
    const auto are_inside = [&](const Value<i32>& index) {
      Value<bool> all = true;
      set_round(group, index);
      for_each_load(group, [&](u32 tile, const TileSource& source) {
        if (fetched.contains(tile)) all = all && copier(tile).lies_inside(source);
      });
      return all;
    };
    // A round past the end may not even find its tiles, so the first is fetched again.
    const auto existing = [&](const Value<i32>& index) {
      return select(index < range.end, index, range.begin);
    };
    fetch(range.begin);
    stage_all(range.begin, 0);
    fetch(existing(range.begin + range.step));
    Var<u32> stage;
    const auto run_round = [&](const Value<i32>& index, bool is_inside) {
      sync_block();
      run_body(group, index, stage);
      if (stages.count(group) == 1) {
        sync_block();
      } else {
        stage ^= 1;
      }
      stage_all(index + range.step, stage);
      // From any earlier place, the compiler would move these loads down to where they are needed.
      fetch(existing(index + 2 * range.step), is_inside);
    };
    // Most rounds fetch tiles that lie inside their matrices, and get a loop with no tests. Only PTX gains
    // from that: Vulkan's compiler spills, and a processor's takes twice as long.
    Var<i32> next = range.begin;
    if (plan.device.matrices.ptx_architecture != 0) {
      rolled_loop([&] {
        const Value<i32> index = next;
        when(!(index < range.end && are_inside(existing(index + 2 * range.step))), break_loop);
        next = index + range.step;
        run_round(index, true);
      });
    }
    const auto run_tested = [&](const Value<i32>& index) { run_round(index, false); };
    // NVIDIA's Vulkan schedules threads' products worse in a loop that it may not unroll.
    if (plan.device.matrices.ptx_architecture == 0 && plan.arrangement.engine == Engine::threads) {
      return for_range(Value<i32>(next), range.end, range.step, run_tested);
    }
    rolled_loop({next, range.end, range.step}, run_tested);
  }
};

/// Devices start blocks in order, x first. Those that run together share more of the cache if they lie in a
/// band of a few along x.
BlockPlace place_in_bands(u32 band) {
  BlockPlace place{{block_id(Axis::x), block_id(Axis::y), block_id(Axis::z)},
                   {block_count(Axis::x), block_count(Axis::y), block_count(Axis::z)}};
  if (band == 0) return place;
  const Value<u32> number = place.index[0] + place.index[1] * place.count[0];
  const Value<u32> first = number / place.count[1] / band * band;
  const Value<u32> height = min(place.count[0] - first, band);
  const Value<u32> in_band = number - first * place.count[1];
  place.index[0] = first + in_band % height;
  place.index[1] = in_band / height;
  return place;
}

}  // namespace

void trace_unspecialised(const Plan& plan, const Stages& stages) {
  const Engine engine = plan.arrangement.engine;
  const auto make = engine == Engine::mma           ? make_mma_engine
                    : engine == Engine::cooperative ? make_cooperative_engine
                                                    : make_thread_engine;
  Unspecialised(stages, place_in_bands(plan.band()), make(plan)).run();
}

}  // namespace anywarp::tiles
