#pragma once

#include <anywarp/dtype.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace anywarp {
struct Profile;
}

namespace cli {

/// What the commands' flags set. Each command reads those that it has.
struct Arguments {
  std::string device = "auto";
  std::string input;
  std::string second_input;
  std::string output;
  /// Empty for the inputs' own.
  std::string precision;
  /// The type of sums, if one was chosen.
  std::optional<anywarp::DType> dtype;
  std::string op;
  std::optional<int> axis;
  bool json = false;
  bool descending = false;
  bool indices = false;
  bool exclusive = false;
  bool smallest = false;
  bool inverse = false;
  std::int64_t k = 0;
  std::int64_t bins = 10;
  std::optional<std::pair<double, double>> range;
  std::string edges;
  std::vector<std::string> ops;
  std::int64_t elements = 0;
  /// Each is NAME=FILE.
  std::vector<std::string> named_inputs;
  bool checks = false;
  bool profiles = false;

  std::string json_file;
  std::string html_file;
  std::string trace_file;
  std::vector<std::string> command;
  bool no_probe = false;
  std::string gpu_probe;
  std::string cpu_probe;
  double size = 0;
  double flops = 0;
  double bytes = 0;
  double transfer = 0;
  bool pinned = false;
};

inline constexpr const char* device_help =
    "auto, cpu, sim, cuda, opencl or vulkan, with an optional number: vulkan:1";

/// Prints it on one line, whatever a file's name holds, and gives the status back.
int complain(std::string message, int status = 1);

/// Throws before long work what `save_text` would throw after it. An empty path passes.
void require_writable(const std::string& path);
void save_text(const std::string& path, const std::string& text);

/// With `only_chosen`, it describes the device that `arguments.device` opens, and no other.
void devices(const Arguments& arguments, bool only_chosen);
void tune(const Arguments& arguments);
void probe(const Arguments& arguments);
/// Gives the program's exit status.
int profile(const Arguments& arguments);
/// Prints it, and writes the trace and the page that were asked for. With `probes`, it first probes the
/// devices that have no saved probe.
void show_profile(anywarp::Profile profile, const Arguments& arguments, bool probes);
void advise(const Arguments& arguments);

void sort(const Arguments& arguments);
void top_k(const Arguments& arguments);
void scan(const Arguments& arguments);
void reduce(const Arguments& arguments);
void histogram(const Arguments& arguments);
void transpose(const Arguments& arguments);
void sat(const Arguments& arguments);
void matmul(const Arguments& arguments);
void fft(const Arguments& arguments);
void run_model(const Arguments& arguments);

}  // namespace cli
