#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "inspect.hpp"

namespace cli {
namespace {

using anywarp::inspect::Occupancy;
using Json = nlohmann::ordered_json;

struct NamedCliff {
  const char* key;
  const char* unit;
  const char* side;
  std::optional<Occupancy::Cliff> cliff;
};

}  // namespace

void occupancy(const InspectArguments& arguments) {
  const anywarp::inspect::Gpu& gpu =
      anywarp::inspect::find_gpu(arguments.build.gpu.empty() ? "h100" : arguments.build.gpu);
  const Occupancy found = anywarp::inspect::occupancy(gpu, arguments.needs);
  const std::array<NamedCliff, 4> cliffs{
      {{"more_registers", "registers", "or more", found.more_registers},
       {"fewer_registers", "registers", "or fewer", found.fewer_registers},
       {"more_shared_bytes", "shared bytes", "or more", found.more_shared_bytes},
       {"fewer_shared_bytes", "shared bytes", "or fewer", found.fewer_shared_bytes}}};
  if (arguments.prints_json) {
    Json json{{"format", 1},
              {"gpu", gpu.name},
              {"architecture", fmt::format("sm_{}", gpu.architecture)},
              {"blocks_per_sm", found.blocks},
              {"occupancy_percent", found.percent},
              {"limiter", found.limiter}};
    for (const NamedCliff& each : cliffs)
      json["next_cliff"][each.key] =
          each.cliff ? Json{{"at", each.cliff->at}, {"blocks_per_sm", each.cliff->blocks}} : Json();
    return fmt::print("{}\n", json.dump(2));
  }
  fmt::print("{} (sm_{})\nblocks_per_sm      {}\noccupancy_percent  {:.4g}\nlimiter            {}\n",
             gpu.name, gpu.architecture, found.blocks, found.percent, found.limiter);
  for (const NamedCliff& each : cliffs) {
    if (each.cliff)
      fmt::print("next cliff         {} {} {}: {} blocks\n", each.cliff->at, each.unit, each.side,
                 each.cliff->blocks);
  }
}

}  // namespace cli
