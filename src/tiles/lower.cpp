#include "tiles/lower.hpp"

#include "ir/usage.hpp"
#include "tiles/errors.hpp"
#include "tiles/hopper/specialise.hpp"
#include "tiles/pipeline.hpp"

namespace anywarp::tiles {
namespace {

void require_registers(const Plan& plan) {
  constexpr std::size_t most = 256;
  for (const Id accumulator : plan.survey.accumulators) {
    const ir::Storage& storage = plan.survey.storage_of(accumulator);
    const std::size_t words =
        plan.arrangement.slots(storage.shape).size() * ceil_div(size_of(storage.element), 4);
    if (words > most) {
      refuse(origin_of(plan.survey.at(accumulator)),
             "an accumulator of {} takes {} registers in each of {} threads, but a thread has at most {}: "
             "take a smaller one, or "
             "a larger block",
             to_string(storage.shape), words, plan.threads(), most);
    }
  }
}

std::size_t shared_memory_limit(const Plan& plan) {
  return plan.is_specialised ? plan.device.matrices.warpgroup_shared_memory : plan.device.shared_memory;
}

[[noreturn]] void refuse_shared_memory(const Plan& plan, std::size_t needed) {
  const auto bytes = [](const auto& tile) { return tile.second.layout.size() * tile.second.layout.width(); };
  const auto& [storage, tile] = *std::ranges::max_element(plan.tiles, {}, bytes);
  refuse(origin_of(plan.survey.at(plan.survey.loads.at(storage).id)),
         "the kernel needs {} bytes of shared memory, but the device has {}. Its largest tile is this one of "
         "{}, held as {}: "
         "take smaller tiles, or see preferred_tile",
         needed, shared_memory_limit(plan), to_string(plan.survey.kernel.storages[storage].shape),
         name_of(tile.layout.type));
}

Lowered lower_with(const Plan& plan, u32 most_stages) {
  Trace trace(&plan.device);
  trace.program() = plan.survey.kernel;
  trace.program().code.clear();
  const Stages stages(plan, most_stages);
  std::shared_ptr<const LaunchPlan> launch;
  if (plan.is_specialised) {
    launch = std::make_shared<LaunchPlan>(trace_specialised(plan, stages));
  } else {
    trace_unspecialised(plan, stages);
  }
  attribute(plan.survey, 0, {nullptr, 0});
  return {std::move(trace.program()), std::move(launch)};
}

}  // namespace

// A first form with one stage tells how much shared memory is left for more.
Lowered lower(const ir::Program& kernel, const Capabilities& device) {
  const Plan plan(kernel, device);
  require_registers(plan);
  const std::size_t limit = shared_memory_limit(plan);
  Lowered least = lower_with(plan, 1);
  const std::size_t needed = ir::find_usage(least.program).shared_bytes;
  if (needed > limit && !plan.tiles.empty()) refuse_shared_memory(plan, needed);

  constexpr std::size_t mbarrier_bytes = 16;
  std::size_t of_a_stage = 0;
  for (const auto& [first, group] : plan.survey.groups) {
    if (group.is_pipeline()) of_a_stage += plan.bytes(group) + (plan.is_specialised ? mbarrier_bytes : 0);
  }
  if (needed > limit || of_a_stage == 0) return least;
  const u32 wanted = kernel.tiles.most_stages != 0 ? kernel.tiles.most_stages : plan.is_specialised ? 12 : 4;
  const auto stages = static_cast<u32>(std::min<std::size_t>(wanted, 1 + (limit - needed) / of_a_stage));
  return stages > 1 ? lower_with(plan, stages) : least;
}

}  // namespace anywarp::tiles
