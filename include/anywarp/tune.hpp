#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "anywarp/device.hpp"

// Searching for the knobs that suit a device best. docs/tuning.md describes them.

namespace anywarp {

/// One setting of a family's knobs, after it was tried.
struct TuningStep {
  std::string family;
  /// Of the family's steps, from 1. The first is the built-in setting.
  std::size_t number = 0;
  std::size_t steps = 0;
  /// What differs from the best setting before it, as in "scan.block=128".
  std::string change{};
  /// Why it was refused, or empty if its output was right.
  std::string failure{};
  /// Zero if it was refused, or changes nothing that the trial runs.
  double seconds = 0;
  double best_seconds = 0;
  /// Whether it is the new best.
  bool adopted = false;
};

struct TuneOptions {
  /// Of `tuning_families()`. None means all.
  std::vector<std::string> families{};
  /// The size of each trial, from 2^10 to 2^30. The default, zero, suits the device.
  std::size_t elements = 0;
  std::function<void(const TuningStep&)> on_step{};
};

/// Those on which an op depends, such as "sort" or "copy_if", or all of them. Throws for an unknown op.
std::vector<std::string> tuning_families(std::string_view op = {});

/// Times candidates on the device, one knob after another, and gives the best value of each knob that has
/// candidates. A candidate counts only if its output has the very bits of the built-in setting's. Knobs that
/// the device's options set are not searched.
Tuning tune(const Device& device, const TuneOptions& options = {});

/// Adds knobs to the device's tuning file, which is read whenever the device is opened from then on.
/// Gives the file's path.
std::filesystem::path save_tuning(const Device& device, const Tuning& knobs);

}  // namespace anywarp
