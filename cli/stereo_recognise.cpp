// A folder's record may lack the list of files. A map is then known as ours by its preview, which is made
// from it.

#include <fmt/core.h>

#include <algorithm>
#include <anywarp/error.hpp>
#include <anywarp/io/npy.hpp>
#include <cstring>
#include <fstream>
#include <set>

#include "stereo_folder.hpp"
#include "stereo_preview.hpp"

namespace cli {
namespace {

/// Up to `count` bytes from the start of a file that is no link.
std::string head_of(const fs::path& path, std::size_t count) {
  if (!fs::is_regular_file(fs::symlink_status(path))) return {};
  std::string bytes(std::min<std::size_t>(count, fs::file_size(path)), '\0');
  std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

bool is_like_a_map(const fs::path& path) {
  return head_of(path, 64).find("'descr': '<f4'") != std::string::npos;
}

/// `write_png` puts this chunk straight after the header.
bool is_like_a_preview(const fs::path& path) { return head_of(path, 41).ends_with("sRGB"); }

bool is_like_a_cloud(const fs::path& path) {
  const std::string head = head_of(path, 256);
  return head.starts_with("ply\nformat binary_little_endian 1.0\nelement vertex ") &&
         head.find(
             "\nproperty float z\nproperty float nx\nproperty float ny\nproperty float nz\nproperty uchar "
             "red\nproperty uchar green\nproperty uchar blue\nend_header\n") != std::string::npos;
}

std::size_t hash_of_bytes(const void* bytes, std::size_t count) {
  return std::hash<std::string_view>()({static_cast<const char*>(bytes), count});
}

class Recogniser {
 public:
  explicit Recogniser(fs::path folder) : folder_(std::move(folder)) {}

  /// Takes `name`.npy and `name`.png if the second is the first's preview. With `may_be_alone`, it takes one
  /// that lacks the other by its form.
  template <class T>
  bool take_map(const std::string& name, std::vector<std::uint8_t> (*preview)(const std::vector<T>&),
                bool may_be_alone) {
    const fs::path map = folder_ / (name + ".npy");
    const fs::path picture = folder_ / (name + ".png");
    if (may_be_alone && !fs::exists(picture) && is_like_a_map(map)) names.emplace_back(name + ".npy");
    if (may_be_alone && !fs::exists(map) && is_like_a_preview(picture)) names.emplace_back(name + ".png");
    if (!is_like_a_map(map) || !is_like_a_preview(picture)) return false;
    try {
      const aw::io::Image image = aw::io::read_image(picture);
      aw::Shape shape{image.height, image.width};
      if (sizeof(T) > sizeof(float)) shape = {image.height, image.width, 3};
      const std::vector<T> values = read_floats<T>(map, shape);
      if (std::memcmp(preview(values).data(), image.pixels.data(), 3 * values.size()) != 0) return false;
      if (sizeof(T) == sizeof(float))
        depth_hashes_.insert(hash_of_bytes(values.data(), values.size() * sizeof(T)));
    } catch (const std::runtime_error&) {
      return false;
    }
    names.insert(names.end(), {name + ".npy", name + ".png"});
    return true;
  }

  /// A view of another scene counts only with all its files, since a part of them may be the user's copy.
  void take_view(const std::string& stem, bool is_in_scene) {
    const std::size_t before = names.size();
    const bool has_depths = take_map(stem + ".depth", preview_of_depths, is_in_scene);
    const bool has_normals = take_map(stem + ".normals", preview_of_normals, is_in_scene);
    if (!is_in_scene && !(has_depths && has_normals)) names.resize(before);
  }

  /// COLMAP's maps are ours where they hold the depths of one of our own.
  void take_colmap_maps() {
    std::ifstream list(folder_ / colmap_list);
    if (list) names.emplace_back(colmap_list);
    for (std::string image; std::getline(list, image);) {
      if (!stays_inside(image)) continue;
      const std::string map = head_of(folder_ / colmap_file("depth_maps", image), SIZE_MAX);
      const std::size_t header = map.find("&1&", map.find('&') + 1);
      if (header != std::string::npos &&
          depth_hashes_.contains(hash_of_bytes(map.data() + header + 3, map.size() - header - 3)))
        names.insert(names.end(), {colmap_file("depth_maps", image), colmap_file("normal_maps", image)});
    }
  }

  std::vector<fs::path> names;

 private:
  fs::path folder_;
  std::set<std::size_t> depth_hashes_;
};

}  // namespace

std::vector<fs::path> recognise_outputs(const fs::path& folder, bool has_record, bool has_colmap,
                                        const std::vector<std::string>& stems) {
  Recogniser found(folder);
  found.take_map("disparity", preview_of_disparities, false);
  if (!has_record) return found.names;
  std::set<std::string> others;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (path.string().ends_with(".depth.npy")) others.insert(path.stem().stem());
  }
  for (const std::string& stem : stems) {
    found.take_view(stem, true);
    others.erase(stem);
  }
  for (const std::string& stem : others) found.take_view(stem, false);
  std::error_code if_absent;
  for (const fs::path& path : fs::directory_iterator(folder / first_pass_folder, if_absent)) {
    const bool has_ending = path.string().ends_with(".depth.npy") || path.string().ends_with(".normals.npy");
    if (has_ending && is_like_a_map(path)) found.names.push_back(first_pass_folder / path.filename());
  }
  if (is_like_a_cloud(folder / cloud_name)) found.names.emplace_back(cloud_name);
  if (has_colmap) found.take_colmap_maps();
  return found.names;
}

}  // namespace cli
