#include "stereo_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <anywarp/io/npy.hpp>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "commands.hpp"

namespace cli {
namespace {

constexpr int folder_format = 1;
constexpr std::array endings{".depth.npy", ".normals.npy", ".depth.png", ".normals.png"};

/// Each image's stem. Where two have the same, all take their whole names, with '_' for each separator.
std::vector<std::string> stems_of(const aw::io::PhotoSet& set) {
  for (const bool whole : {false, true}) {
    std::vector<std::string> stems;
    for (const aw::io::PhotoFile& photo : set.photos) {
      stems.push_back(whole ? photo.name : photo.path.stem().string());
      std::ranges::replace_if(stems.back(), [](char c) { return c == '/' || c == '\\'; }, '_');
    }
    if (std::set(stems.begin(), stems.end()).size() == stems.size()) return stems;
  }
  throw std::runtime_error(set.list.string() +
                           ": two images would get the same files: their names differ only in '/' and '_'");
}

struct Record {
  /// The job that the folder was last given, or nothing.
  std::string job{};
  /// Whether any maps for COLMAP in it are ours.
  bool colmap = false;
};

Record read_record(const fs::path& record) {
  if (!fs::exists(record)) return {};
  const auto json = nlohmann::json::parse(std::ifstream(record), nullptr, false);
  if (!json.is_object() || json.value("format", nlohmann::json()) != folder_format ||
      !json.value("job", nlohmann::json()).is_string())
    throw std::runtime_error(record.string() +
                             ": it is damaged or from a later version: remove it, or choose another folder");
  return {json["job"], json.value("colmap", nlohmann::json()) == true};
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

std::uint8_t byte_of(float share) { return std::lround(255 * std::clamp(share, 0.0F, 1.0F)); }

}  // namespace

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    throw std::runtime_error(
        fmt::format("{}: cannot make this folder: {}", folder.string(), error.message()));
  require_writable(folder / "stereo.json");
}

void write_preview(const fs::path& path, std::size_t width, const std::vector<float>& values) {
  std::vector<float> sample;
  for (std::size_t i = 0; i < values.size(); i += 1 + values.size() / 20'011) {
    if (values[i] > 0) sample.push_back(values[i]);
  }
  std::ranges::sort(sample);
  const float low = sample.empty() ? 0 : sample[sample.size() / 100];
  const float span = sample.empty() ? 0 : sample[sample.size() * 99 / 100] - low;
  std::vector<std::uint8_t> pixels(3 * values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const float share = span > 0 ? std::clamp((values[i] - low) / span, 0.0F, 1.0F) : 0.5F;
    for (int channel = 0; channel < 3 && values[i] > 0; ++channel)
      pixels[3 * i + channel] = byte_of(1.5F - std::abs(4 * share - static_cast<float>(3 - channel)));
  }
  aw::io::write_png(path, width, values.size() / width, pixels);
}

StereoFolder::StereoFolder(fs::path folder, const aw::io::PhotoSet& set, const std::string& job,
                           bool with_colmap)
    : folder_(std::move(folder)), set_(set), stems_(stems_of(set)) {
  make_folder(folder_);
  const Record earlier = read_record(folder_ / "stereo.json");
  for (std::size_t view = 0; with_colmap && !earlier.colmap && view < stems_.size(); ++view) {
    if (fs::exists(colmap_file("depth_maps", view)))
      throw std::runtime_error(colmap_file("depth_maps", view).string() +
                               ": COLMAP's own maps would be replaced: choose another folder");
  }
  if (earlier.job != job) remove_views();
  if (earlier.job != job && !earlier.job.empty()) {
    fmt::print(stderr, "{} holds the result of other images or settings, which this replaces\n",
               folder_.string());
    fs::remove(folder_ / "points.ply");
    if (!with_colmap && earlier.colmap)
      fmt::print(stderr, "its maps for COLMAP stay as they were, without --colmap\n");
  }
  const nlohmann::json record{
      {"format", folder_format}, {"job", job}, {"colmap", with_colmap || earlier.colmap}};
  save_text(folder_ / "stereo.json", record.dump() + '\n');
}

void StereoFolder::remove_views() const {
  remove_first_pass();
  for (std::size_t view = 0; view < stems_.size(); ++view) {
    for (const char* ending : endings) fs::remove(file(Pass::last, view, ending));
  }
}

fs::path StereoFolder::file(Pass pass, std::size_t view, const char* ending) const {
  return (pass == Pass::first ? folder_ / "first-pass" : folder_) / (stems_[view] + ending);
}

fs::path StereoFolder::colmap_file(const char* kind, std::size_t view) const {
  return folder_ / "stereo" / kind / (set_.photos[view].name + ".geometric.bin");
}

bool StereoFolder::has(Pass pass, std::size_t view) const {
  return fs::exists(file(pass, view, endings[0])) && fs::exists(file(pass, view, endings[1]));
}

HostMap StereoFolder::load(Pass pass, std::size_t view, const aw::Camera& camera) const {
  return {camera.width, camera.height,
          read_floats<float>(file(pass, view, endings[0]), {camera.height, camera.width}),
          read_floats<aw::Vec3<float>>(file(pass, view, endings[1]), {camera.height, camera.width, 3})};
}

void StereoFolder::save(Pass pass, std::size_t view, const HostMap& map) const {
  fs::create_directories(file(pass, view, "").parent_path());
  fs::remove(file(pass, view, endings[0]));
  if (pass == Pass::last) {
    std::vector<float> nearness;
    for (const float depth : map.depths) nearness.push_back(depth > 0 ? 1 / depth : 0);
    write_preview(file(pass, view, endings[2]), map.width, nearness);
    std::vector<std::uint8_t> pixels;
    for (const aw::Vec3<float>& normal : map.normals) {
      for (const float part : {normal.x, -normal.y, -normal.z})
        pixels.push_back(dot(normal, normal) > 0 ? byte_of(part / 2 + 0.5F) : 0);
    }
    aw::io::write_png(file(pass, view, endings[3]), map.width, map.height, pixels);
  }
  aw::io::write_npy(file(pass, view, endings[1]), aw::DType::f32, {map.height, map.width, 3},
                    std::as_bytes(std::span(map.normals)));
  aw::io::write_npy(file(pass, view, endings[0]), aw::DType::f32, {map.height, map.width},
                    std::as_bytes(std::span(map.depths)));
}

void StereoFolder::remove_first_pass() const {
  for (std::size_t view = 0; view < stems_.size(); ++view) {
    for (const char* ending : endings) fs::remove(file(Pass::first, view, ending));
  }
  std::error_code if_not_empty;
  fs::remove(folder_ / "first-pass", if_not_empty);
}

void StereoFolder::require_colmap(const aw::io::PhotoSet& set) {
  if (!set.is_colmap) throw std::runtime_error(set.list.string() + ": --colmap needs a COLMAP workspace");
  for (const aw::io::PhotoFile& photo : set.photos) {
    const fs::path name = photo.name;
    if (name.is_absolute() || std::find(name.begin(), name.end(), "..") != name.end())
      throw std::runtime_error(fmt::format("{}: COLMAP's maps for {} would lie outside the output's folder",
                                           set.list.string(), photo.name));
  }
}

void StereoFolder::prepare_colmap(const fs::path& workspace) const {
  for (const auto& [name, target] :
       {std::pair("images", workspace / "images"), {"sparse", set_.list.parent_path()}}) {
    if (!fs::exists(fs::symlink_status(folder_ / name)))
      fs::create_directory_symlink(fs::canonical(target), folder_ / name);
    if (std::error_code error; !fs::equivalent(folder_ / name, target, error))
      throw std::runtime_error(fmt::format("{}: COLMAP needs this to lead to {}: choose another folder",
                                           (folder_ / name).string(), target.string()));
  }
  std::string names;
  for (const aw::io::PhotoFile& photo : set_.photos) names += photo.name + '\n';
  fs::create_directories(folder_ / "stereo");
  save_text(folder_ / "stereo" / "fusion.cfg", names);
}

void StereoFolder::save_colmap(std::size_t view, const HostMap& map) const {
  const auto write = [&](const char* kind, const std::vector<float>& planes) {
    const fs::path path = colmap_file(kind, view);
    fs::create_directories(path.parent_path());
    save_text(path, fmt::format("{}&{}&{}&", map.width, map.height, planes.size() / map.depths.size())
                        .append(reinterpret_cast<const char*>(planes.data()), planes.size() * sizeof(float)));
  };
  std::vector<float> planes;
  for (const auto axis : {&aw::Vec3<float>::x, &aw::Vec3<float>::y, &aw::Vec3<float>::z}) {
    for (const aw::Vec3<float>& normal : map.normals) planes.push_back(normal.*axis);
  }
  write("normal_maps", planes);
  write("depth_maps", map.depths);
}

}  // namespace cli
