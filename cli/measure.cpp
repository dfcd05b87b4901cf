// The commands probe, profile and advise.

#include <fmt/core.h>

#include <anywarp/advise.hpp>
#include <anywarp/error.hpp>
#include <anywarp/profile.hpp>
#include <cmath>
#include <csignal>
#include <set>

#include "commands.hpp"

namespace cli {
namespace {

namespace aw = anywarp;

aw::Probe measure_and_save(const aw::Device& device) {
  const auto show = [&](const aw::ProbeStep& step) {
    fmt::print(stderr, "probing {} {:2}/{} {}\n", device.info().id, step.number, step.steps, step.name);
  };
  aw::Probe probe = aw::probe(device, {.on_step = show});
  try {
    if (const auto path = aw::save_probe(probe); !path.empty())
      fmt::print(stderr, "Saved in {}\n", path.string());
  } catch (const aw::Error& error) {
    complain(error.what());  // The figures are still good.
  }
  return probe;
}

aw::Device open_unchecked(const std::string& id) { return aw::Device::open(id, {.checked = false}); }

aw::Probe saved_or_measured(const aw::Device& device) {
  std::optional<aw::Probe> saved = aw::saved_probe(device.info().api, device.info().name);
  for (int tries = 0; tries < 2 && !(saved && saved->is_complete()); ++tries)
    saved = measure_and_save(device);
  return std::move(saved).value();
}

void add_missing_probes(aw::Profile& profile) {
  std::set<std::string> tried;
  for (const aw::ProfiledOp& op : profile.ops) {
    if (op.api == aw::Api::sim || profile.probe_of(op) != nullptr || !tried.insert(op.device).second)
      continue;
    try {
      const aw::Device device = open_unchecked(op.device);
      if (device.info().name == op.device_name) profile.probes.push_back(saved_or_measured(device));
    } catch (const aw::Error&) {  // NOLINT(bugprone-empty-catch): the report says that it lacks a probe
    }
  }
}

std::string milliseconds(double seconds) { return fmt::format("{:.3f} ms", 1e3 * seconds); }

void print_advice(const aw::Advice& advice, const aw::Probe& cpu, const aw::Probe& gpu, bool is_an_op) {
  fmt::print("CPU  {:>14}  {}\n", milliseconds(advice.cpu_seconds), cpu.device);
  fmt::print("GPU  {:>14}  {} through {}: {} of transfers and {} of work\n",
             milliseconds(advice.gpu_seconds()), gpu.device, aw::name_of(gpu.api),
             milliseconds(advice.transfer_seconds), milliseconds(advice.device_seconds));
  if (advice.is_worth_it()) {
    fmt::print("It is worth the trip: the GPU is {:.3g} times as fast.\n",
               advice.cpu_seconds / advice.gpu_seconds());
  } else {
    fmt::print("It is not worth the trip{}.\n",
               advice.device_seconds < advice.cpu_seconds ? ", unless the data is on the GPU anyway" : "");
  }
  if (!advice.break_even) return fmt::print("It does not break even at any larger size.\n");
  is_an_op ? fmt::print("It breaks even at a size of {:.0f}.\n", *advice.break_even)
           : fmt::print("It breaks even at {:.3g} times this work.\n", *advice.break_even);
}

}  // namespace

void probe(const Arguments& arguments) {
  for (const std::string& path : {arguments.json_file, arguments.html_file}) require_writable(path);
  const aw::Probe found = measure_and_save(open_unchecked(arguments.device));
  fmt::print("{}", found.text());
  if (!arguments.json_file.empty()) save_text(arguments.json_file, found.json());
  if (!arguments.html_file.empty()) save_text(arguments.html_file, found.html());
}

void show_profile(aw::Profile profile, const Arguments& arguments, bool probes) {
  if (probes) add_missing_probes(profile);
  fmt::print(stderr, "{}", profile.text());
  if (!arguments.trace_file.empty()) save_text(arguments.trace_file, profile.trace());
  if (!arguments.html_file.empty()) save_text(arguments.html_file, profile.html());
}

int profile(const Arguments& arguments) {
  for (const std::string& path : {arguments.trace_file, arguments.html_file}) require_writable(path);
  aw::ProfiledRun run = aw::profile_program(arguments.command);
  const bool was_interrupted = run.status == 128 + SIGINT;
  show_profile(std::move(run.profile), arguments, !arguments.no_probe && !was_interrupted);
  return run.status;
}

void advise(const Arguments& arguments) {
  const bool is_an_op = !arguments.op.empty();
  if (is_an_op &&
      (arguments.size < 1 || arguments.size > 1e18 || arguments.size != std::floor(arguments.size)))
    throw std::runtime_error(fmt::format("expected a whole size from 1 to 1e18, but got {}", arguments.size));
  const auto gpu_here = [&] {
    const aw::Device device = open_unchecked(arguments.device);
    if (device.info().api == aw::Api::cpu)
      throw std::runtime_error(
          "there is no GPU to compare with: name one with --device, or give its probe with --probe");
    return saved_or_measured(device);
  };
  const aw::Probe gpu = arguments.gpu_probe.empty() ? gpu_here() : aw::read_probe(arguments.gpu_probe);
  if (gpu.api == aw::Api::cpu)
    throw std::runtime_error(arguments.gpu_probe + " is the probe of a CPU: give it as --cpu-probe");
  const aw::Probe cpu = arguments.cpu_probe.empty() ? saved_or_measured(open_unchecked("cpu"))
                                                    : aw::read_probe(arguments.cpu_probe);
  if (cpu.api != aw::Api::cpu)
    throw std::runtime_error(arguments.cpu_probe + " is the probe of a GPU: give it as --probe");

  const aw::AdviceOptions options{arguments.pinned};
  const aw::Advice advice =
      is_an_op ? aw::advise(cpu, gpu, arguments.op, static_cast<std::uint64_t>(arguments.size), options)
               : aw::advise(cpu, gpu, {arguments.flops, arguments.bytes, arguments.transfer}, options);
  if (!arguments.json) return print_advice(advice, cpu, gpu, is_an_op);
  fmt::print(
      R"({{"format": 1, "cpu_seconds": {}, "gpu_seconds": {}, "transfer_seconds": {}, "worth_it": {}, "break_even": {}}}{})",
      advice.cpu_seconds, advice.gpu_seconds(), advice.transfer_seconds, advice.is_worth_it(),
      advice.break_even ? fmt::format("{}", *advice.break_even) : "null", '\n');
}

}  // namespace cli
