#include <fmt/core.h>

#include <anywarp/tune.hpp>

#include "commands.hpp"

namespace cli {

namespace aw = anywarp;

void tune(const Arguments& arguments) {
  const aw::Device device = aw::Device::open(arguments.device);
  double built_in_seconds = 0;
  const auto show = [&](const aw::TuningStep& step) {
    if (step.number == 1) built_in_seconds = step.seconds;
    const std::string outcome =
        !step.failure.empty()
            ? "refused: " + step.failure.substr(0, step.failure.find('\n'))
            : fmt::format("{:9.1f} us{}", step.seconds * 1e6,
                          step.number > 1 && step.seconds == step.best_seconds ? "  best so far" : "");
    fmt::print(stderr, "{:12} {:2}/{:<2} {:30} {}\n", step.family, step.number, step.steps,
               step.number == 1 ? "built-in" : step.change, outcome);
    if (step.number == step.steps)
      fmt::print("{}: {:.2f} times the built-in speed\n", step.family, built_in_seconds / step.best_seconds);
    std::fflush(stdout);
  };
  // Each op is saved as it ends, so that an interruption loses only one.
  std::string path;
  for (const std::string& family : arguments.families.empty() ? aw::tuning_families() : arguments.families) {
    path = aw::save_tuning(device,
                           aw::tune(device, {{family}, static_cast<std::size_t>(arguments.elements), show}));
  }
  fmt::print("Saved for {} in {}\n", device.info().name, path);
}

}  // namespace cli
