#include "tiles/hopper/specialise.hpp"

#include "tiles/hopper/roles.hpp"
#include "tiles/windows.hpp"

namespace anywarp::tiles {
namespace {

constexpr u32 warpgroup = 128;

Schedule<Value<u32>> declare_schedule() {
  const auto word = [] { return Value<u32>(detail::declare_parameter(DType::u32)); };
  const auto divisor = [&] { return Divisor<Value<u32>>{word(), word(), word()}; };
  return {{word(), word(), word()}, word(), divisor(), divisor(), divisor(), divisor()};
}

/// One warp for a few scales, so that it does not hold up the thread that drives TMA, and else all four.
u32 count_copiers(const Plan& plan) {
  u32 most_chunks = 0;
  for (const auto& [storage, tile] : plan.tiles) {
    if (tile.route != Route::tma)
      most_chunks = std::max(most_chunks, tile.layout.lines * tile.layout.length / tile.run);
  }
  return most_chunks == 0 ? 0 : most_chunks <= 256 ? 32 : warpgroup;
}

/// The registers that each thread keeps, where producers give theirs to the consumers.
struct RegisterSplit {
  u32 producer;
  u32 consumer;
};

std::optional<RegisterSplit> split_registers(const Plan& plan) {
  const u32 threads = plan.threads() + warpgroup;
  const u32 each = plan.registers_at_launch();
  u32 held = 0;
  for (const Id accumulator : plan.survey.accumulators)
    held += plan.arrangement.slots(plan.survey.shape_of(accumulator)).size();
  if (plan.threads() == warpgroup || each < 96 || held < 32) return std::nullopt;
  const u32 producer = plan.threads() == 2 * warpgroup ? 56 : 32;
  return RegisterSplit{producer, (each * threads - producer * warpgroup) / plan.threads() / 8 * 8};
}

/// Its launch and its prologue then overlap the end of the kernel before. A prologue that builds tensor maps
/// writes global memory, and so cannot.
bool starts_early(const Plan& plan) { return plan.device.matrices.encodes_tensor_maps; }

class Specialiser {
 public:
  Specialiser(const Plan& plan, const Stages& stages, LaunchPlan& launch)
      : plan_(plan),
        stages_(stages),
        schedule_(declare_schedule()),
        maps_(plan, launch),
        copiers_(count_copiers(plan)) {
    for (const auto& [first, group] : plan.survey.groups)
      rings_.try_emplace(&group, plan, group, stages.count(group), copiers_);
  }

  void trace() const {
    const u32 first_producer = plan_.threads() / 32;
    const Value<u32> warp = shuffle(warp_id(), 0);
    maps_.prepare();
    when(warp == first_producer + 1, [&] {
      when(ptx::elect(), [&] {
        for (const auto& [first, group] : plan_.survey.groups) rings_.at(&group).initialise();
        ptx::publish_mbarriers();
      });
    });
    if (plan_.cluster > 1) ptx::sync_cluster();
    if (starts_early(plan_)) ptx::follow_last_kernel();
    sync_block();

    const std::optional<RegisterSplit> registers = split_registers(plan_);
    when(warp < first_producer, [&] {
      if (registers) ptx::raise_registers(registers->consumer);
      trace_consumers();
    }).otherwise([&] {
      if (registers) ptx::lower_registers(registers->producer);
      trace_producers(warp - first_producer);
    });
  }

 private:
  void trace_consumers() const {
    const ir::Program& kernel = plan_.survey.kernel;
    const bool stores_by_tma =
        std::ranges::any_of(plan_.stores, [](const auto& store) { return store.second.by_tma; });
    const bool has_own_arrays = std::ranges::any_of(kernel.storages, [](const ir::Storage& storage) {
      return storage.space == ir::Space::shared && storage.form == ir::Form::array;
    });
    Trace& trace = Trace::current();
    trace.expand = [&](const ir::Instruction& instruction) -> std::optional<Id> {
      if (instruction.op != Op::block_barrier) return std::nullopt;
      ptx::sync_threads(plan_.threads());
      return ir::none;
    };
    if (stores_by_tma) maps_.acquire();
    Cursors cursors = make_cursors();
    for_each_block([&](const BlockPlace& block) {
      if (has_own_arrays) sync_block();
      consume({plan_, stages_, maps_, cursors, block});
    });
    if (stores_by_tma) ptx::wait_for_tma_stores(0);
    trace.expand = nullptr;
  }

  void trace_producers(const Value<u32>& warp) const {
    const bool uses_tma =
        std::ranges::any_of(plan_.tiles, [](const auto& tile) { return tile.second.route == Route::tma; });
    const Team copiers{thread_rank() % std::max(copiers_, 1U), copiers_};
    if (copiers_ == warpgroup) {
      const Value<bool> is_first = ptx::elect() && warp == 0;
      return trace_producer({uses_tma ? std::optional(is_first) : std::nullopt, copiers});
    }
    if (uses_tma)
      when(warp == 0,
           [&] { when(ptx::elect(), [&] { trace_producer({Value<bool>(true), std::nullopt}); }); });
    if (copiers_ != 0) when(warp == 1, [&] { trace_producer({std::nullopt, copiers}); });
  }

  void trace_producer(const ProducerTasks& tasks) const {
    if (tasks.starts_tma) maps_.acquire();
    Cursors cursors = make_cursors();
    for_each_block([&](const BlockPlace& block) { produce({plan_, stages_, maps_, cursors, block}, tasks); });
    if (tasks.copiers) ptx::emit_sm90("cp.async.wait_all;");
    // A block must not leave while the other one's copies and arrivals are on their way to it.
    for (const auto& [first, group] : plan_.survey.groups) {
      Cursor& cursor = cursors.at(&group);
      if (tasks.starts_tma && cursor.ring.is_shared)
        rolled_loop({0, cursor.ring.stages, 1}, [&](const Value<i32>& /*stage*/) { cursor.await_empty(); });
    }
  }

  Cursors make_cursors() const {
    Cursors cursors;
    for (const auto& [first, group] : plan_.survey.groups) cursors.try_emplace(&group, rings_.at(&group));
    return cursors;
  }

  void for_each_block(const std::function<void(const BlockPlace&)>& body) const {
    const u32 cluster = plan_.cluster;
    const Divisor<Value<u32>>& usual = schedule_.band_height;
    const Divisor<Value<u32>>& last = schedule_.last_band_height;
    for_range(block_id() / cluster, schedule_.total, block_count() / cluster, [&](const Value<u32>& number) {
      Value<u32> rest = number;
      const Value<u32> z = divide(rest, schedule_.of_a_layer);
      const Value<u32> band = divide(rest, schedule_.of_a_band) * usual.value;
      const Value<bool> is_last = band + usual.value > schedule_.blocks[0] / cluster;
      const Value<u32> y = divide(
          rest, {select(is_last, last.value, usual.value), select(is_last, last.multiplier, usual.multiplier),
                 select(is_last, last.shift, usual.shift)});
      body({{(band + rest) * cluster + block_id() % cluster, y, z}, schedule_.blocks});
    });
  }

  const Plan& plan_;
  const Stages& stages_;
  const Schedule<Value<u32>> schedule_;
  const TensorMaps maps_;
  const u32 copiers_;
  Rings rings_;
};

}  // namespace

LaunchPlan trace_specialised(const Plan& plan, const Stages& stages) {
  ir::Program& program = Trace::current().program();
  program.min_blocks = 1;
  LaunchPlan launch{plan.cluster, plan.band(), plan.device.compute_units / plan.cluster * plan.cluster, {}};
  Specialiser(plan, stages, launch).trace();
  program.block = plan.threads() + warpgroup;
  program.cluster = plan.cluster;
  program.starts_early = starts_early(plan);
  return launch;
}

}  // namespace anywarp::tiles
