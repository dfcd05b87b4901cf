// `anywarp stereo`. A scene takes two passes over its views and then fusion. Between them the maps lie on
// disk, so the device holds only the views that are in use.

#include <fmt/core.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <chrono>
#include <cmath>
#include <map>

#include "files.hpp"
#include "stereo_folder.hpp"
#include "stereo_preview.hpp"

namespace cli {
namespace {

aw::StereoOptions options_of(const StereoArguments& arguments) {
  using enum aw::StereoQuality;
  return {arguments.quality == "fast"   ? fast
          : arguments.quality == "best" ? best
                                        : balanced,
          arguments.seed, arguments.min_contrast};
}

aw::View<aw::Rgb> upload(aw::Stream& stream, const aw::io::Image& image) {
  return aw::upload(stream, image.pixels).reshape({image.height, image.width});
}

/// The time left is by the work done since its start.
class Progress {
 public:
  void expect(double work) { left_ += work; }

  void show(const std::string& step, double work) {
    left_ -= work;
    done_ += work;
    const auto seconds = std::lround(std::chrono::duration<double>(Clock::now() - start_).count() *
                                     std::max(left_, 0.0) / done_);
    fmt::print(stderr, "{}; about {} left\n", step,
               seconds < 120 ? fmt::format("{} s", seconds) : fmt::format("{} min", (seconds + 30) / 60));
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  double left_ = 0;
  double done_ = 0;
};

/// The scene, checked and planned.
struct Input {
  explicit Input(const StereoArguments& arguments) : set(aw::io::read_photo_set(arguments.scene)) {
    const auto refuse = [&](const std::string& cause) {
      throw std::runtime_error(set.list.string() + ": " + cause);
    };
    if (set.photos.size() < 2)
      refuse(fmt::format("expected at least two views, but it has {}", set.photos.size()));
    if (arguments.colmap) StereoFolder::require_colmap(set);
    for (const aw::io::PhotoFile& photo : set.photos) cameras.push_back(photo.camera);
    plans = aw::plan_stereo(cameras, set.points, {arguments.views - 1});
    if (std::ranges::all_of(plans, [](const aw::StereoPlan& plan) { return plan.sources.empty(); }))
      refuse("there is no baseline: no two views see the same thing from different places");

    const std::vector<aw::Camera> full_size = cameras;
    std::vector<aw::Thumbnail> thumbnails;
    std::string summary = fmt::format("{} {} {}", arguments.quality, arguments.seed, arguments.min_contrast);
    for (std::size_t i = 0; i < cameras.size(); ++i) {
      const aw::io::Image image = set.photos[i].read();
      if (std::min(image.width, image.height) < 2)
        throw std::runtime_error(set.photos[i].path.string() + ": it is only one pixel wide or high");
      thumbnails.push_back(aw::thumbnail_of(image.width, image.height, image.pixels));
      const std::size_t longer = std::max(image.width, image.height);
      const auto shrunk = [&](std::size_t side) {
        return std::max<std::size_t>((side * arguments.max_size + longer / 2) / longer, 2);
      };
      if (longer > arguments.max_size)
        cameras[i] = cameras[i].resized(shrunk(image.width), shrunk(image.height));
      summary += fmt::format("\n{} {} {} {} {:.6g} {:.6g}", set.photos[i].name,
                             XXH3_64bits(image.pixels.data(), 3 * image.pixels.size()),
                             XXH3_64bits(&cameras[i], sizeof(aw::Camera)),
                             XXH3_64bits(plans[i].sources.data(), 4 * plans[i].sources.size()),
                             plans[i].range.nearest, plans[i].range.farthest);
    }
    job = fmt::format("{:016x}", XXH3_64bits(summary.data(), summary.size()));
    // The job already stands for the images, so what they change in the plans does not count.
    plans = aw::plan_stereo(full_size, set.points, {arguments.views - 1, thumbnails});
  }

  aw::io::PhotoSet set;
  /// At the size that is worked at.
  std::vector<aw::Camera> cameras;
  std::vector<aw::StereoPlan> plans;
  std::string job;
};

class Reconstruction {
 public:
  explicit Reconstruction(const StereoArguments& arguments)
      : arguments_(arguments),
        stream_(aw::Device::open(arguments.device)),
        input_(arguments),
        folder_(arguments, input_.set, input_.job) {}

  void run() {
    const std::size_t count = input_.cameras.size();
    std::vector<bool> is_needed(count);
    std::vector<std::size_t> unfinished;
    for (std::size_t view = 0; view < count; ++view) {
      if (folder_.has(Pass::last, view)) continue;
      unfinished.push_back(view);
      is_needed[view] = true;
      for (const std::size_t source : input_.plans[view].sources) is_needed[source] = true;
    }
    std::vector<std::size_t> unstarted;
    for (std::size_t view = 0; view < count; ++view) {
      if (is_needed[view] && !folder_.has(Pass::first, view)) unstarted.push_back(view);
    }
    fmt::print(stderr, "{} views on {}\n", count, stream_.device().info().name);
    if (unstarted.size() < count || unfinished.size() < count)
      fmt::print(stderr, "resuming: {} views are finished, and {} need their first pass\n",
                 count - unfinished.size(), unstarted.size());

    for (const std::size_t view : unstarted) progress_.expect(work_of(Pass::first, view));
    for (const std::size_t view : unfinished) progress_.expect(work_of(Pass::last, view));
    for (const std::size_t view : unstarted) solve(Pass::first, view);
    held_.clear();
    for (const std::size_t view : unfinished) solve(Pass::last, view);
    held_.clear();
    folder_.remove_first_pass();
    fuse();
  }

 private:
  double work_of(Pass pass, std::size_t view) const {
    const aw::Camera& camera = input_.cameras[view];
    return static_cast<double>(camera.width * camera.height * (input_.plans[view].sources.size() + 1)) *
           (pass == Pass::first ? 1 : 0.5);
  }

  aw::Photo load(std::size_t view, std::optional<Pass> pass) {
    const aw::Camera& camera = input_.cameras[view];
    const aw::io::Image image = input_.set.photos[view].read();
    const bool fits = image.width == camera.width && image.height == camera.height;
    aw::Photo photo{camera, upload(stream_, fits ? image : image.resized(camera.width, camera.height))};
    if (!pass) return photo;
    const HostMap map = folder_.load(*pass, view, camera);
    photo.map = {aw::upload(stream_, map.depths).reshape(photo.pixels.shape()),
                 aw::upload(stream_, map.normals).reshape(photo.pixels.shape())};
    return photo;
  }

  /// These views on the device, with the maps of a pass if one is given. All others leave it.
  std::vector<aw::Photo> hold(const std::vector<std::uint32_t>& views, std::optional<Pass> pass) {
    std::erase_if(held_, [&](const auto& entry) { return std::ranges::count(views, entry.first) == 0; });
    std::vector<aw::Photo> photos;
    for (const std::uint32_t view : views) {
      if (!held_.contains(view)) held_.emplace(view, load(view, pass));
      photos.push_back(held_.at(view));
    }
    return photos;
  }

  /// Its sources, and then itself.
  std::vector<std::uint32_t> views_for(std::size_t view) const {
    std::vector<std::uint32_t> views = input_.plans[view].sources;
    views.push_back(view);
    return views;
  }

  void solve(Pass pass, std::size_t view) {
    const aw::Camera& camera = input_.cameras[view];
    const aw::StereoPlan& plan = input_.plans[view];
    const aw::Shape shape{camera.height, camera.width};
    HostMap map{camera.width, camera.height, std::vector<float>(shape.size()),
                std::vector<aw::Vec3<float>>(shape.size())};
    if (!plan.sources.empty()) {
      const std::vector<aw::Photo> photos =
          hold(views_for(view), pass == Pass::last ? std::optional(Pass::first) : std::nullopt);
      const aw::DepthMap out{aw::Array<float>(stream_, shape), aw::Array<aw::Vec3<float>>(stream_, shape)};
      (pass == Pass::first ? aw::estimate_depth : aw::refine_depth)(
          stream_, photos.back(), std::span(photos).first(plan.sources.size()), plan.range, out,
          options_of(arguments_));
      map.depths = aw::download(stream_, out.depths);
      map.normals = aw::download(stream_, out.normals);
    }
    folder_.save(pass, view, map);
    const auto known = static_cast<double>(shape.size() - std::ranges::count(map.depths, 0.0F));
    const std::string outcome =
        plan.sources.empty()  ? "no other view overlaps it"
        : pass == Pass::first ? fmt::format("{} sources", plan.sources.size())
                              : fmt::format("{:.0f}% known", 100 * known / static_cast<double>(shape.size()));
    progress_.show(fmt::format("pass {} of 2, view {} of {}, {}: {}", pass == Pass::first ? 1 : 2, view + 1,
                               input_.cameras.size(), input_.set.photos[view].name, outcome),
                   work_of(pass, view));
  }

  void fuse() {
    fmt::print(stderr, "fusing\n");
    std::vector<std::vector<aw::CloudPoint>> clouds(input_.cameras.size());
    std::vector<aw::io::CloudPart> parts;
    std::int64_t total = 0;
    for (std::size_t view = 0; view < input_.cameras.size(); ++view) {
      if (arguments_.colmap) folder_.save_colmap(view, folder_.load(Pass::last, view, input_.cameras[view]));
      std::vector<std::uint32_t> views = views_for(view);
      const std::size_t sources = views.size() - 1;
      if (sources == 0) continue;
      const auto later =
          std::stable_partition(views.begin(), views.end(), [&](std::size_t other) { return other < view; });
      const std::vector<aw::Photo> photos = hold(views, Pass::last);
      const aw::Array<aw::CloudPoint> points(stream_, photos.back().pixels.size());
      const std::span others = std::span(photos).first(sources);
      const aw::FusionOptions options{.fused_sources = static_cast<std::size_t>(later - views.begin()),
                                      .origin = aw::cloud_origin(photos.back(), others)};
      const std::int64_t count =
          aw::fuse_depth(stream_, photos.back(), others, points, options).read(stream_);
      clouds[view] = aw::download(stream_, points.slice(0, count));
      parts.push_back({clouds[view], options.origin});
      total += count;
    }
    folder_.save_cloud(parts);
    fmt::print(stderr, "{} has {} points\n", (fs::path(arguments_.output) / cloud_name).string(), total);
    if (total == 0)
      fmt::print(stderr,
                 "warning: the views agree on nothing. If they are dim, lower --min-contrast; else check the "
                 "cameras.\n");
  }

  const StereoArguments& arguments_;
  aw::Stream stream_;
  const Input input_;
  StereoFolder folder_;
  Progress progress_;
  std::map<std::uint32_t, aw::Photo> held_;
};

}  // namespace

void reconstruct_scene(const StereoArguments& arguments) { Reconstruction(arguments).run(); }

void match_pair(const StereoArguments& arguments) {
  const std::vector images = aw::io::read_images(std::array<fs::path, 2>{arguments.left, arguments.right});
  const aw::io::Image& left = images[0];
  const aw::io::Image& right = images[1];
  if (left.width != right.width || left.height != right.height) {
    throw std::runtime_error(fmt::format("{}: its size of {} x {} disagrees with the {} x {} of {}",
                                         arguments.right, right.width, right.height, left.width, left.height,
                                         arguments.left));
  }
  if (left.pixels == right.pixels)
    throw std::runtime_error(fmt::format("{}: there is no baseline: it is the same picture as {}",
                                         arguments.right, arguments.left));
  aw::Stream stream(aw::Device::open(arguments.device));
  const std::array pair{upload(stream, left), upload(stream, right)};
  const double max_disparity = aw::survey_pair(stream, pair[0], pair[1], arguments.max_disparity);
  OutputFolder folder(arguments.output);
  for (const char* name : {"disparity.npy", "disparity.png"}) folder.require_writable(name);

  fmt::print(stderr, "matching {} x {} pixels, with disparities up to {:g}, on {}\n", left.width, left.height,
             max_disparity, stream.device().info().name);
  const aw::Array<float> disparities(stream, {left.height, left.width});
  aw::StereoOptions options = options_of(arguments);
  options.check_pair = false;
  aw::estimate_disparity(stream, pair[0], pair[1], max_disparity, disparities, options);
  const std::vector<std::uint8_t> preview = preview_of_disparities(aw::download(stream, disparities));

  folder.start("pair", false, false);
  folder.write("disparity.png",
               [&](const fs::path& path) { aw::io::write_png(path, left.width, left.height, preview); });
  folder.write("disparity.npy", [&](const fs::path& path) { save(stream, disparities, path); });
  folder.save_record();
}

}  // namespace cli
