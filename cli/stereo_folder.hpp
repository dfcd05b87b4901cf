#pragma once

#include <fmt/core.h>

#include <anywarp/io/npy.hpp>
#include <anywarp/io/photos.hpp>
#include <cstring>

#include "stereo.hpp"
#include "stereo_output.hpp"

// What `stereo` writes for a scene, and finds again when it resumes.

namespace cli {

namespace aw = anywarp;

inline constexpr const char* first_pass_folder = "first-pass";
inline constexpr const char* cloud_name = "points.ply";
inline constexpr const char* colmap_list = "stereo/fusion.cfg";

inline fs::path colmap_file(const char* kind, const std::string& image) {
  return fs::path("stereo") / kind / (image + ".geometric.bin");
}

template <class T>
std::vector<T> read_floats(const fs::path& path, const aw::Shape& shape) {
  const aw::io::NpyArray file = aw::io::read_npy(path);
  if (file.dtype != aw::DType::f32 || file.shape != shape)
    throw std::runtime_error(fmt::format("{}: expected float32 of shape {}: remove it to have it made again",
                                         path.string(), to_string(shape)));
  std::vector<T> values(file.bytes.size() / sizeof(T));
  std::memcpy(values.data(), file.bytes.data(), file.bytes.size());
  return values;
}

struct HostMap {
  std::size_t width, height;
  std::vector<float> depths;
  std::vector<aw::Vec3<float>> normals;
};

enum class Pass : std::uint8_t { first, last };

/// Each file appears whole or not at all, and a view's depths come last.
class StereoFolder {
 public:
  /// `job` stands for all that decides the result. The files of another job are removed. It throws, and
  /// changes nothing, if the run would replace a file of the user's.
  StereoFolder(const StereoArguments& arguments, const aw::io::PhotoSet& set, const std::string& job);

  bool has(Pass pass, std::size_t view) const;
  HostMap load(Pass pass, std::size_t view, const aw::Camera& camera) const;
  void save(Pass pass, std::size_t view, const HostMap& map);
  void remove_first_pass();
  /// This ends the run.
  void save_cloud(std::span<const aw::io::CloudPart> parts);

  /// Throws unless COLMAP's maps can be written for the set.
  static void require_colmap(const aw::io::PhotoSet& set);
  void save_colmap(std::size_t view, const HostMap& map);

 private:
  /// From names in the folder to their targets.
  using Links = std::map<fs::path, fs::path>;

  void require_room(bool resumes, bool with_colmap) const;
  /// Those that COLMAP needs and the user has not made.
  Links links_to(const fs::path& workspace) const;
  /// Makes the folder a workspace of COLMAP's, apart from the maps.
  void prepare_colmap(const Links& links);
  fs::path name_of(Pass pass, std::size_t view, const char* ending) const;

  const aw::io::PhotoSet& set_;
  std::vector<std::string> stems_;
  OutputFolder folder_;
};

}  // namespace cli
