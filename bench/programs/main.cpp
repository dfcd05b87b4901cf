#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <regex>

#include "launches.hpp"

namespace programs {
namespace {

struct Options {
  std::string device = "cpu";
  std::string filter;
  double scale = 1;
  int runs = 7;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Prints its line, and gives whether its result is right.
bool compare(const char* name, Program& program, aw::Stream& stream, int runs) {
  const auto ours = [&] {
    program.run(stream);
    stream.sync();
  };
  ours();
  program.run_plain();
  if (!program.agrees(stream)) {
    fmt::print("{:20} differs from its plain loop\n", name);
    return false;
  }
  std::vector<double> our_seconds;
  std::vector<double> plain_seconds;
  for (int run = 0; run < runs; ++run) {
    our_seconds.push_back(bench::host_seconds(ours));
    plain_seconds.push_back(bench::host_seconds([&] { program.run_plain(); }));
  }
  fmt::print("{:20} {:9.2f} ms, plain loop {:7.2f} ms, ratio {:6.2f}\n", name, 1e3 * median(our_seconds),
             1e3 * median(plain_seconds), median(our_seconds) / median(plain_seconds));
  std::fflush(stdout);
  return true;
}

bool run(const Options& options) {
  setenv("ANYWARP_CACHE_DIR", "off", 1);
  const auto wanted = [pattern = std::regex(options.filter)](const char* name) {
    return std::regex_search(name, pattern);
  };
  aw::Stream stream{aw::Device::open(options.device)};
  fmt::print("{}: {}\n", stream.device().info().id, stream.device().info().name);

  if (const char* name = "first-launch"; wanted(name)) {
    const std::vector<double> seconds = seconds_of_first_launches(stream, 8);
    fmt::print("{:20} {:9.2f} ms for the process's first kernel, and {:.2f} ms for a later one\n", name,
               1e3 * seconds.front(), 1e3 * median({seconds.begin() + 1, seconds.end()}));
  }
  if (const char* name = "tiny-launch"; wanted(name)) {
    fmt::print("{:20} {:9.0f} ns\n", name, 1e9 * seconds_of_tiny_launch(stream));
  }
  bool right = true;
  for (const auto& [name, make] : {std::pair{"particles", &make_particles},
                                   {"path-tracer", &make_path_tracer},
                                   {"conjugate-gradients", &make_conjugate_gradients},
                                   {"blur", &make_blur},
                                   {"mandelbrot", &make_mandelbrot}}) {
    if (wanted(name)) right &= compare(name, *make(stream, options.scale), stream, options.runs);
  }
  return right;
}

}  // namespace
}  // namespace programs

int main(int argc, char** argv) try {
  programs::Options options;
  CLI::App app(
      "Times users' programs beside plain loops on one thread. A ratio is our time over the loop's.");
  app.option_defaults()->always_capture_default();
  app.add_option("filter", options.filter, "A regular expression for the names of the lines");
  app.add_option("--device", options.device);
  app.add_option("--scale", options.scale, "Multiplies the work")->check(CLI::Range(0.001, 100.0));
  app.add_option("--runs", options.runs, "Turns of each side")->check(CLI::Range(1, 1000));
  CLI11_PARSE(app, argc, argv);
  return programs::run(options) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "anywarp-bench-programs: %s\n", error.what());
  return 1;
}
