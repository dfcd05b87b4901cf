#pragma once

#include <anywarp/io/photos.hpp>

#include "stereo.hpp"

// What `stereo` writes, and finds again when it resumes.

namespace cli {

namespace aw = anywarp;
namespace fs = std::filesystem;

/// Makes the folder, and throws unless it can be written to.
void make_folder(const fs::path& folder);

/// Colours from blue for low values to red for high ones. Zero is black.
void write_preview(const fs::path& path, std::size_t width, const std::vector<float>& values);

struct HostMap {
  std::size_t width, height;
  std::vector<float> depths;
  std::vector<aw::Vec3<float>> normals;
};

enum class Pass : std::uint8_t { first, last };

/// Each file appears whole or not at all, and a view's depths come last.
class StereoFolder {
 public:
  /// `job` stands for all that decides the result. The views of another job are removed.
  StereoFolder(fs::path folder, const aw::io::PhotoSet& set, const std::string& job, bool with_colmap);

  bool has(Pass pass, std::size_t view) const;
  HostMap load(Pass pass, std::size_t view, const aw::Camera& camera) const;
  void save(Pass pass, std::size_t view, const HostMap& map) const;
  void remove_first_pass() const;

  /// Throws unless COLMAP's maps can be written for the set.
  static void require_colmap(const aw::io::PhotoSet& set);
  /// Makes the folder a workspace of COLMAP's, apart from the maps.
  void prepare_colmap(const fs::path& workspace) const;
  void save_colmap(std::size_t view, const HostMap& map) const;

 private:
  void remove_views() const;
  fs::path file(Pass pass, std::size_t view, const char* ending) const;
  fs::path colmap_file(const char* kind, std::size_t view) const;

  fs::path folder_;
  const aw::io::PhotoSet& set_;
  std::vector<std::string> stems_;
};

}  // namespace cli
