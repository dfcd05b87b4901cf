#pragma once

#include <anywarp/anywarp.hpp>
#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "peers.hpp"

namespace bench {

namespace aw = anywarp;

/// One of our calls, with its arrays on a device.
struct Trial {
  std::function<void()> run;
  /// Whether the first run's result is right.
  std::function<bool()> check;
  /// Restores what an in-place call overwrote. It is not timed.
  std::function<void()> prepare = [] {};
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

std::vector<Case> gpu_cases();
std::vector<Case> cpu_cases();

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

/// Checks the trial, and then alternates it with the peer. Throws if its result is wrong.
Measurement measure(aw::Stream& stream, const Trial& trial, const Peer& peer, const Method& method);

/// Prints what a warm call costs the host, what a first call costs, and how much scratch a sort takes.
void report_overheads(const aw::Device& device);

template <class Work>
double host_seconds(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Steele, Lea and Flood's SplitMix64 of a position, as a source of random bits that needs no state.
inline std::uint64_t random_bits(std::uint64_t position) {
  std::uint64_t z = (position + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

/// Uniform over an integer type, or over [-1, 1).
template <class T>
std::shared_ptr<std::vector<T>> random_values(std::size_t count, std::uint64_t seed) {
  auto values = std::make_shared<std::vector<T>>(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t bits = random_bits(i + (seed << 40));
    if constexpr (std::is_integral_v<T>) {
      (*values)[i] = static_cast<T>(bits);
    } else {
      (*values)[i] = static_cast<T>(static_cast<std::int64_t>(bits) >> 40) * T{0x1p-23};
    }
  }
  return values;
}

}  // namespace bench
