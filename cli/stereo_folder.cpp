#include "stereo_folder.hpp"

#include <algorithm>
#include <set>

#include "commands.hpp"
#include "stereo_preview.hpp"

namespace cli {
namespace {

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

}  // namespace

StereoFolder::StereoFolder(const StereoArguments& arguments, const aw::io::PhotoSet& set,
                           const std::string& job)
    : set_(set), stems_(stems_of(set)), folder_(arguments.output, stems_) {
  const bool resumes = folder_.job() == job;
  require_room(resumes, arguments.colmap);
  // With the links that --colmap made, the folder may itself be the scene.
  if (std::error_code error; fs::equivalent(arguments.scene, arguments.output, error)) {
    for (const char* link : {"images", "sparse"}) folder_.disown(link);
  }
  const Links links = arguments.colmap ? links_to(arguments.scene) : Links{};
  folder_.start(job, resumes, arguments.colmap);
  if (arguments.colmap) prepare_colmap(links);
}

void StereoFolder::require_room(bool resumes, bool with_colmap) const {
  folder_.require_writable(cloud_name);
  for (std::size_t view = 0; view < stems_.size(); ++view) {
    // A finished map is only read, so the user may have edited it.
    for (const Pass pass : {Pass::first, Pass::last}) {
      if (resumes && has(pass, view)) continue;
      for (const char* ending : endings) folder_.require_writable(name_of(pass, view, ending));
    }
    if (!with_colmap) continue;
    for (const char* kind : {"depth_maps", "normal_maps"})
      folder_.require_writable(colmap_file(kind, set_.photos[view].name));
  }
}

fs::path StereoFolder::name_of(Pass pass, std::size_t view, const char* ending) const {
  return fs::path(pass == Pass::first ? first_pass_folder : "") / (stems_[view] + ending);
}

bool StereoFolder::has(Pass pass, std::size_t view) const {
  return fs::exists(folder_.path() / name_of(pass, view, endings[0])) &&
         fs::exists(folder_.path() / name_of(pass, view, endings[1]));
}

HostMap StereoFolder::load(Pass pass, std::size_t view, const aw::Camera& camera) const {
  const auto path_of = [&](const char* ending) { return folder_.path() / name_of(pass, view, ending); };
  return {camera.width, camera.height, read_floats<float>(path_of(endings[0]), {camera.height, camera.width}),
          read_floats<aw::Vec3<float>>(path_of(endings[1]), {camera.height, camera.width, 3})};
}

void StereoFolder::save(Pass pass, std::size_t view, const HostMap& map) {
  const auto save_preview = [&](const char* ending, const std::vector<std::uint8_t>& pixels) {
    folder_.write(name_of(pass, view, ending),
                  [&](const fs::path& path) { aw::io::write_png(path, map.width, map.height, pixels); });
  };
  const auto save_floats = [&](const char* ending, const aw::Shape& shape, std::span<const std::byte> bytes) {
    folder_.write(name_of(pass, view, ending),
                  [&](const fs::path& path) { aw::io::write_npy(path, aw::DType::f32, shape, bytes); });
  };
  folder_.remove(name_of(pass, view, endings[0]));
  if (pass == Pass::last) {
    save_preview(endings[2], preview_of_depths(map.depths));
    save_preview(endings[3], preview_of_normals(map.normals));
  }
  save_floats(endings[1], {map.height, map.width, 3}, std::as_bytes(std::span(map.normals)));
  save_floats(endings[0], {map.height, map.width}, std::as_bytes(std::span(map.depths)));
}

void StereoFolder::remove_first_pass() { folder_.clear(first_pass_folder); }

void StereoFolder::save_cloud(std::span<const aw::io::CloudPart> parts) {
  folder_.write(cloud_name, [&](const fs::path& path) { aw::io::write_ply_parts(path, parts); });
  folder_.save_record();
}

void StereoFolder::require_colmap(const aw::io::PhotoSet& set) {
  if (!set.is_colmap) throw std::runtime_error(set.list.string() + ": --colmap needs a COLMAP workspace");
  for (const aw::io::PhotoFile& photo : set.photos) {
    if (!stays_inside(photo.name))
      throw std::runtime_error(fmt::format("{}: COLMAP's maps for {} would lie outside the output's folder",
                                           set.list.string(), photo.name));
  }
}

StereoFolder::Links StereoFolder::links_to(const fs::path& workspace) const {
  Links links;
  for (const auto& [name, target] :
       {std::pair("images", workspace / "images"), {"sparse", set_.list.parent_path()}}) {
    if (!folder_.is_foreign(name)) {
      links[name] = fs::canonical(target);
    } else if (std::error_code error; !fs::equivalent(folder_.path() / name, target, error)) {
      throw std::runtime_error(fmt::format("{}: COLMAP needs this to lead to {}: choose another folder",
                                           (folder_.path() / name).string(), target.string()));
    }
  }
  return links;
}

void StereoFolder::prepare_colmap(const Links& links) {
  for (const auto& link : links)
    folder_.write(link.first, [&](const fs::path& path) { fs::create_directory_symlink(link.second, path); });
  // COLMAP's undistorter writes this list too, and users edit it.
  if (folder_.is_foreign(colmap_list)) return;
  std::string names;
  for (const aw::io::PhotoFile& photo : set_.photos) names += photo.name + '\n';
  folder_.write(colmap_list, [&](const fs::path& path) { save_text(path, names); });
}

void StereoFolder::save_colmap(std::size_t view, const HostMap& map) {
  const auto write = [&](const char* kind, const std::vector<float>& planes) {
    std::string bytes = fmt::format("{}&{}&{}&", map.width, map.height, planes.size() / map.depths.size());
    bytes.append(reinterpret_cast<const char*>(planes.data()), planes.size() * sizeof(float));
    folder_.write(colmap_file(kind, set_.photos[view].name),
                  [&](const fs::path& path) { save_text(path, bytes); });
  };
  std::vector<float> planes;
  for (const auto axis : {&aw::Vec3<float>::x, &aw::Vec3<float>::y, &aw::Vec3<float>::z}) {
    for (const aw::Vec3<float>& normal : map.normals) planes.push_back(normal.*axis);
  }
  write("normal_maps", planes);
  write("depth_maps", map.depths);
}

}  // namespace cli
