#include <fmt/core.h>

#include <anywarp/tune.hpp>
#include <set>

#include "commands.hpp"

namespace cli {

namespace aw = anywarp;

void tune(const Arguments& arguments) {
  std::set<std::string> families;
  for (const std::string& op : arguments.ops.empty() ? aw::tuning_families() : arguments.ops) {
    for (const std::string& family : aw::tuning_families(op)) families.insert(family);
  }
  const aw::Device device = aw::Device::open(arguments.device);
  double built_in_seconds = 0;
  const auto show = [&](const aw::TuningStep& step) {
    if (step.number == 1) built_in_seconds = step.seconds;
    std::string outcome =
        fmt::format("{:9.1f} us{}", step.seconds * 1e6, step.adopted ? "  best so far" : "");
    if (step.seconds == 0) outcome = "changes nothing here";
    if (!step.failure.empty()) outcome = "refused: " + step.failure.substr(0, step.failure.find('\n'));
    fmt::print(stderr, "{:12} {:2}/{:<2} {:30} {}\n", step.family, step.number, step.steps,
               step.number == 1 ? "built-in" : step.change, outcome);
    if (step.number == step.steps)
      fmt::print("{}: {:.2f} times the built-in speed\n", step.family, built_in_seconds / step.best_seconds);
    std::fflush(stdout);
  };
  // The file is written first, to fail early, and after each family, so that an interruption loses only one.
  const std::string path = aw::save_tuning(device, {});
  for (const std::string& family : families)
    aw::save_tuning(device, aw::tune(device, {{family}, static_cast<std::size_t>(arguments.elements), show}));
  fmt::print("Saved for {} in {}\n", device.info().name, path);
}

}  // namespace cli
