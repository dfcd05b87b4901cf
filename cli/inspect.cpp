#include "inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <anywarp/error.hpp>
#include <cstring>
#include <fstream>

#include "commands.hpp"

namespace cli {
namespace {

namespace aw = anywarp;
using aw::inspect::Launch;
using aw::inspect::ProgramRun;

constexpr int nothing_inspected = 1;
constexpr int found_something = 3;
constexpr int unsupported = 4;
constexpr int program_failed = 5;

aw::Dim3 size_from(std::vector<std::uint64_t> extents) {
  extents.resize(3, 1);
  return {extents[0], extents[1], extents[2]};
}

// Nothing reads its results, so a huge grid is sampled unasked.
ProgramRun run_one_kernel(const InspectArguments& arguments, aw::inspect::Options options) {
  constexpr std::uint64_t most_threads = 1 << 22;
  aw::inspect::KernelCall call{options.kernels.back(), size_from(arguments.grid), size_from(arguments.block),
                               arguments.needs.shared_bytes};
  for (const std::string& text : arguments.kernel_arguments)
    call.arguments.push_back(make_kernel_argument(text, call.arguments.size()));
  options.kernels.clear();
  options.sample_blocks = arguments.sample_blocks.value_or(
      most_threads / std::clamp<std::uint64_t>(call.block.volume(), 32, 1024));
  return {aw::inspect::run_kernel(arguments.build, call, options)};
}

bool is_executable(const std::filesystem::path& path) {
  const std::filesystem::file_status found = status(path);
  return is_regular_file(found) &&
         (found.permissions() & std::filesystem::perms::owner_exec) != std::filesystem::perms::none &&
         path.extension() != ".cu" && path.extension() != ".ptx";
}

bool is_a_built_program(const InspectArguments& arguments) {
  const std::vector<std::string>& given = arguments.build.arguments;
  return arguments.grid.empty() && given.size() == 1 && is_executable(given.front());
}

/// nvcc puts device code in a section of this name.
bool was_built_by_nvcc(const std::string& program) {
  std::ifstream file(program, std::ios::binary);
  for (std::string name; std::getline(file, name, '\0');) {
    if (name == ".nv_fatbin") return true;
  }
  return false;
}

std::string why_nothing_was_inspected(const InspectArguments& arguments) {
  const aw::inspect::Options& options = arguments.options;
  const std::string& program = arguments.build.arguments.front();
  if (is_a_built_program(arguments) && was_built_by_nvcc(program)) {
    return fmt::format(
        "no kernel ran: nvcc built {} with NVIDIA's runtime, which it links statically by default and which "
        "needs a card; give its .cu sources instead",
        program);
  }
  if (options.launch_skip != 0 || options.launch_count == 0U)
    return "no launch matched --kernel, --launch-skip and --launch-count";
  if (!options.kernels.empty()) return "no launch matched --kernel";
  if (is_a_built_program(arguments)) {
    return fmt::format(
        "no kernel ran: a built program is inspected only if it uses this library, on the device auto or "
        "sim; "
        "if {} is a CUDA program, give its .cu sources instead",
        program);
  }
  return "no kernel ran: the program ended before it launched one; it may need arguments, which follow --";
}

ProgramRun run(const InspectArguments& arguments) try {
  aw::inspect::Options options = arguments.options;
  options.sample_blocks = arguments.sample_blocks.value_or(0);
  const std::vector<std::string>& given = arguments.build.arguments;
  if (!arguments.grid.empty()) return run_one_kernel(arguments, options);
  if (!is_a_built_program(arguments))
    return aw::inspect::run_cuda_program(arguments.build, arguments.for_program, options);
  if (!arguments.build.gpu.empty())
    throw std::runtime_error("--gpu is for CUDA sources: ANYWARP_SIM_GPU chooses the card of the sim device");
  return aw::inspect::run_program(given.front(), arguments.for_program, options);
} catch (const aw::Error& error) {
  if (error.code() != aw::ErrorCode::unsupported) throw;
  return {.report = {}, .unsupported = error.what()};
}

/// Says so for each threshold that some launch passes.
bool passes_a_threshold(const InspectArguments& arguments, const std::vector<Launch>& launches) {
  bool passed = false;
  const auto hold = [&](const auto& limit, std::string_view flag, std::string_view unit, auto figure) {
    const auto excess = [&](const Launch& launch) {
      const double difference = static_cast<double>(figure(launch)) - static_cast<double>(*limit);
      return !launch.inspected ? 0 : flag.starts_with("--max") ? difference : -difference;
    };
    if (!limit || launches.empty()) return;
    const Launch& worst = *std::ranges::max_element(launches, {}, excess);
    if (excess(worst) <= 0) return;
    complain(fmt::format("{} has {}{}, and {} is {}", worst.kernel, figure(worst), unit, flag, *limit));
    passed = true;
  };
  const auto resources = [](const Launch& launch) {
    if (launch.inspected && !launch.resources)
      throw std::runtime_error("a threshold on spills or occupancy needs ptxas, which gave no figures");
    return launch.resources.value_or(aw::inspect::Resources{});
  };
  hold(arguments.max_bank_conflicts, "--max-bank-conflicts", " bank conflicts",
       [](const Launch& of) { return of.counters.bank_conflicts(); });
  hold(arguments.max_excess_sectors, "--max-excess-sectors", " excess sectors",
       [](const Launch& of) { return of.counters.excess_sectors(); });
  hold(arguments.max_divergent_branches, "--max-divergent-branches", " divergent branches",
       [](const Launch& of) { return of.counters.divergent_branches; });
  hold(arguments.max_spill_bytes, "--max-spill-bytes", " bytes of spills",
       [&](const Launch& of) { return resources(of).spill_store_bytes; });
  hold(arguments.min_occupancy, "--min-occupancy", "% occupancy", [&](const Launch& of) {
    return resources(of), of.occupancy().value_or(aw::inspect::Occupancy{}).percent;
  });
  return passed;
}

}  // namespace

int inspect(const InspectArguments& arguments) {
  for (const std::string& path : {arguments.json, arguments.html}) require_writable(path);
  const ProgramRun result = run(arguments);
  const std::vector<Launch>& launches = result.report.launches;
  std::fflush(stdout);
  fmt::print(stderr, "{}{}", result.report.text(),
             launches.empty() && result.report.host_faults.empty() ? "" : "\n");
  if (!arguments.json.empty()) save_text(arguments.json, result.report.json());
  if (!arguments.html.empty()) save_text(arguments.html, result.report.html());

  const auto counts = [&](const aw::inspect::Fault& fault) {
    return std::ranges::count(arguments.allowed, fault.kind) == 0;
  };
  const auto faulty = std::ranges::count_if(
      launches, [&](const Launch& launch) { return std::ranges::any_of(launch.faults, counts); });
  const bool too_slow = passes_a_threshold(arguments, launches);
  if (!result.unsupported.empty()) return complain(result.unsupported, unsupported);
  if (faulty != 0)
    return complain(fmt::format("{} of {} launches had faults", faulty, launches.size()), found_something);
  if (const auto wrong = std::ranges::count_if(result.report.host_faults, counts); wrong != 0)
    return complain(fmt::format("{} of the host's calls had faults", wrong), found_something);
  // A run that checked nothing must not pass for a clean one.
  const bool has_inspected = std::ranges::any_of(launches, &Launch::inspected);
  if (!has_inspected && result.status <= 128) complain(why_nothing_was_inspected(arguments));
  if (result.status != 0) {
    const std::string ending = result.status > 128
                                   ? fmt::format("was ended by a signal, or exited with {}", result.status)
                                   : fmt::format("exited with {}", result.status);
    return complain("the program " + ending, program_failed);
  }
  if (!has_inspected) return nothing_inspected;
  return too_slow ? found_something : 0;
}

}  // namespace cli
