#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <future>
#include <nlohmann/json.hpp>
#include <regex>

#include "measure.hpp"

namespace bench {
namespace {

using Json = nlohmann::ordered_json;

struct Options {
  std::string filter;
  std::vector<std::string> devices{"auto"};
  std::vector<std::string> tunings{""};
  std::string json;
  std::string meshes;
  std::string fountain;
  std::optional<std::uint64_t> seed;
  /// In place of the cases.
  void (*report)(const aw::Device&) = nullptr;
  bool simulator = false;
  Method method;
};

/// From "scan.block=128,scan.bytes=64".
std::map<std::string, int> parse_tuning(const std::string& text) {
  std::map<std::string, int> knobs;
  std::istringstream settings(text);
  for (std::string setting; std::getline(settings, setting, ',');) {
    std::smatch parts;
    if (!std::regex_match(setting, parts, std::regex(R"(([\w.]+)=(\d{1,10}))"))) {
      throw std::runtime_error("expected family.knob=number, but got '" + setting + "'");
    }
    knobs[parts[1]] = std::stoi(parts[2]);
  }
  return knobs;
}

/// Prints a line, and gives it as a row of the report.
Json take_figures(const std::string& name, Contest& contest, const std::string& tuning, int runs) {
  const auto [ours, theirs] = contest.measure(runs);
  const aw::DeviceInfo& info = contest.stream.device().info();
  const Peer& peer = contest.peer;
  fmt::print("{:26} {:9} {:10.1f} us ±{:4.1f}%", name, info.id, ours.median_us, 100 * ours.spread);
  Json row{{"case", name},          {"api", aw::name_of(info.api)}, {"device", info.name},
           {"driver", info.driver}, {"us", ours.median_us},         {"spread", ours.spread}};
  if (peer.run) {
    fmt::print("  {:6.3f}x {} ({:.1f} us)", theirs.median_us / ours.median_us, peer.name, theirs.median_us);
    row.update({{"peer", peer.name}, {"peer_us", theirs.median_us}, {"peer_spread", theirs.spread}});
  }
  if (!tuning.empty()) row["tuning"] = tuning;
  if (!contest.trial.remark.empty()) row["remark"] = contest.trial.remark;
  fmt::print("  {} {}\n", tuning, contest.trial.remark);
  std::fflush(stdout);
  return row;
}

/// Adds a row for each device on which the case works, and gives the number of the others. The devices take
/// turns in one warm-up, since they are mostly one card's APIs.
int run_case(const std::string& name, const Workload& workload, const std::vector<std::string>& devices,
             const std::string& tuning, const Method& method, Json& results) {
  // Most of a case's time goes to compiling and checking, on the host.
  std::vector<std::future<std::unique_ptr<Contest>>> checked;
  for (const std::string& id : devices) {
    checked.push_back(std::async(std::launch::async, [&] {
      return std::make_unique<Contest>(aw::Device::open(id, {.tuning = parse_tuning(tuning)}), workload);
    }));
  }
  std::vector<std::unique_ptr<Contest>> contests;
  for (std::size_t i = 0; i < devices.size(); ++i) {
    try {
      contests.push_back(checked[i].get());
    } catch (const std::exception& error) {
      fmt::print(stderr, "{} on {} {}: {}\n", name, devices[i], tuning, error.what());
    }
  }
  for (double warm = 0; warm < method.warm_up_seconds && !contests.empty();) {
    for (const auto& contest : contests) warm += host_seconds([&] { contest->measure(1); });
  }
  for (const auto& contest : contests) results.push_back(take_figures(name, *contest, tuning, method.runs));
  return static_cast<int>(devices.size() - contests.size());
}

/// A row to a line, so that two reports can be compared.
void write_report(const std::string& path, const Method& method, const Json& results) {
  std::ofstream file(path);
  file << fmt::format(R"({{"format": 1, "runs": {}, "warm_up_seconds": {}, "results": [)", method.runs,
                      method.warm_up_seconds);
  for (const Json& row : results) file << (&row == &results.front() ? "\n" : ",\n") << row;
  if (!(file << "\n]}\n" << std::flush)) throw std::runtime_error("cannot write " + path);
}

int run(const Options& options) {
  if (options.simulator) return report_simulator(aw::Device::open("sim")), 0;
  std::vector<aw::Device> devices;
  for (const std::string& id : options.devices) {
    devices.push_back(aw::Device::open(id));
    fmt::print("{}: {}, {}\n", devices.back().info().id, devices.back().info().name,
               devices.back().info().driver);
  }
  if (options.report != nullptr) {
    std::ranges::for_each(devices, options.report);
    return 0;
  }

  std::vector<Case> cases;
  for (const auto add : {add_array_cases, add_select_cases, add_sort_cases, add_segment_cases,
                         add_product_cases, add_fft_cases, add_science_cases, add_cpu_cases})
    add(cases);
  if (options.seed) add_drawn_product_cases(cases, *options.seed);
  if (!options.meshes.empty()) add_ray_cases(cases, options.meshes);
  if (!options.fountain.empty()) add_stereo_cases(cases, options.fountain);
  Json results = Json::array();
  int failures = 0;
  for (const Case& which : cases) {
    if (!std::regex_search(which.name, std::regex(options.filter))) continue;
    std::vector<std::string> suited;
    for (const aw::Device& device : devices) {
      if ((device.info().api == aw::Api::cpu) == which.for_cpu) suited.push_back(device.info().id);
    }
    if (suited.empty()) continue;
    const Workload workload = which.make();
    for (const std::string& tuning : options.tunings) {
      try {
        failures += run_case(which.name, workload, suited, tuning, options.method, results);
      } catch (const std::exception& error) {
        fmt::print(stderr, "{} {}: {}\n", which.name, tuning, error.what());
        ++failures;
      }
    }
    // After each case, so that a run that is cut short keeps its figures.
    if (!results.empty() && !options.json.empty()) write_report(options.json, options.method, results);
  }
  if (results.empty() && failures == 0)
    throw std::runtime_error("no case for these devices matches '" + options.filter +
                             "'; those of trees and rays need --meshes, and those of stereo --fountain");
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  bench::Options options;
  CLI::App app("Times anywarp beside the vendor libraries, or on the cpu beside plain C++.");
  app.footer("Example: anywarp-bench 'scan/.*28' --device cuda --device vulkan --json report.json");
  app.add_option("filter", options.filter, "A regular expression that a case's name must contain");
  app.add_option("--device", options.devices, "A device to run on; may be repeated")->allow_extra_args(false);
  app.add_option("--tune", options.tunings, "Knobs to try, as scan.block=128,scan.bytes=64; may be repeated")
      ->allow_extra_args(false);
  app.add_option("--json", options.json, "Where to write the report");
  app.add_option("--meshes", options.meshes,
                 "A folder with sponza_dabrovic.obj and bun_zipper.ply, for the cases of trees and rays")
      ->check(CLI::ExistingDirectory);
  app.add_option("--fountain", options.fountain, "A folder with those photographs, for the cases of stereo")
      ->check(CLI::ExistingDirectory);
  app.add_option("--seed", options.seed, "Adds products whose shapes are drawn from it, named drawn-...");
  app.add_option("--runs", options.method.runs, "Timed runs of each case")->check(CLI::PositiveNumber);
  app.add_option("--warm-up", options.method.warm_up_seconds, "Seconds of untimed runs");
  const auto add_report = [&](const char* flag, auto report, const char* help) {
    app.add_flag_callback(flag, [&options, report] { options.report = report; }, help);
  };
  add_report("--overheads", bench::report_overheads, "Measure the first call, scratch and host time instead");
  add_report("--kernels", bench::report_kernel_costs, "Measure bounds checks and tiny launches instead");
  add_report("--host-side", bench::report_host_side,
             "Measure graphs, the profiler, pipelines and advice instead");
  add_report("--promotion", bench::report_promotion, "Measure the error of long FP8 sums instead");
  app.add_flag("--simulator", options.simulator, "Measure the speed of the sim device instead");
  CLI11_PARSE(app, argc, argv);
  return bench::run(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "anywarp-bench: %s\n", error.what());
  return 1;
}
