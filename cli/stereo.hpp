#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace CLI {
class App;
}

namespace cli {

/// What the flags of `stereo` set.
struct StereoArguments {
  std::string device = "auto";
  std::string output;
  std::string quality = "balanced";
  std::uint64_t seed = 0;

  std::string scene;
  std::size_t max_size = 16384;
  std::size_t views = 10;
  float min_contrast = 0.9F;
  bool colmap = false;

  std::string left;
  std::string right;
  std::optional<double> max_disparity;
};

void add_stereo_command(CLI::App& app, StereoArguments& arguments);
void reconstruct_scene(const StereoArguments& arguments);
void match_pair(const StereoArguments& arguments);

}  // namespace cli
