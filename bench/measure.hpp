#pragma once

#include <anywarp/anywarp.hpp>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "peers/peers.hpp"

#include "host_seconds.hpp"

namespace bench {

namespace aw = anywarp;

/// One of our calls, with its arrays on a device.
struct Trial {
  std::function<void()> run;
  /// Whether the first run's result is right.
  std::function<bool()> check;
  /// Restores what an in-place call overwrote. It is not timed.
  std::function<void()> prepare = [] {};
  /// Whether a peer that has `download` got the same values.
  std::function<bool(const Peer&)> agrees_with{};
  /// For the end of its line.
  std::string remark{};
};

/// A case's input on the host, from which our trial and the peer are made for each device.
struct Workload {
  std::function<Trial(aw::Stream&)> trial;
  std::function<Peer(const aw::Device&)> peer;
};

struct Case {
  std::string name;
  bool for_cpu;
  std::function<Workload()> make;
};

void add_array_cases(std::vector<Case>& cases);
void add_select_cases(std::vector<Case>& cases);
void add_sort_cases(std::vector<Case>& cases);
void add_segment_cases(std::vector<Case>& cases);
void add_product_cases(std::vector<Case>& cases);
/// Shapes that nothing was tuned to.
void add_drawn_product_cases(std::vector<Case>& cases, std::uint64_t seed);
void add_fft_cases(std::vector<Case>& cases);
void add_science_cases(std::vector<Case>& cases);
void add_cpu_cases(std::vector<Case>& cases);
void add_ray_cases(std::vector<Case>& cases, const std::filesystem::path& meshes);
void add_stereo_cases(std::vector<Case>& cases, const std::filesystem::path& fountain);

/// For f32 factors that are dense along K. It has no `run` unless the device is OpenCL's.
Peer make_clblast_peer(const PeerProduct& product, const aw::Device& device);

struct Timing {
  double median_us = 0;
  /// The interquartile range over the median.
  double spread = 0;
};

struct Measurement {
  Timing ours;
  Timing peer;
};

struct Method {
  double warm_up_seconds = 1;
  int runs = 21;
};

/// The device's time for `work`, with nothing of its own in a GPU's cache.
double seconds_after_flush(aw::Stream& stream, const std::function<void()>& work);

/// Our call on one device, beside its peer.
class Contest {
 public:
  /// Runs the call once, and throws if its result is wrong.
  Contest(const aw::Device& device, const Workload& workload);
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;

  /// Alternates it with the peer.
  Measurement measure(int runs);

  aw::Stream stream;
  const Peer peer;
  const Trial trial;
};

/// Prints what a warm call costs the host, what a first call costs, and how much scratch a sort takes.
void report_overheads(const aw::Device& device);
/// Prints what bounds checks cost users' kernels, and the device's time for a tiny launch.
void report_kernel_costs(const aw::Device& device);
/// Prints what graphs gain, what the profiler costs, how much of the link a pipeline takes, and how good
/// advice is.
void report_host_side(const aw::Device& device);
/// Prints how fast the sim device runs, with its counters and checks on, by the processor's time.
void report_simulator(const aw::Device& device);
/// Prints the error of a long sum of FP8 products. Only the Hopper kernel can leave promotion out.
void report_promotion(const aw::Device& device);

}  // namespace bench
