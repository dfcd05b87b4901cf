// Both passes for one depth map of the fountain, from a reference and nine sources.

#include <fmt/core.h>

#include <anywarp/io/npy.hpp>
#include <anywarp/io/photos.hpp>
#include <cmath>

#include "measure.hpp"

namespace bench {
namespace {

constexpr std::size_t reference = 5;
constexpr std::size_t source_count = 9;

/// Of the sparse points that the reference saw. Their rows start with a view, x, y and the depth.
double share_within_half_a_percent(const aw::io::NpyArray& points, const std::vector<float>& depths,
                                   std::size_t width) {
  double seen = 0;
  double close = 0;
  aw::visit_dtype(points.dtype, [&]<class T>(T) {
    for (const auto& row :
         std::span(reinterpret_cast<const std::array<T, 7>*>(points.bytes.data()), points.shape[0])) {
      const auto number = [&](int which) { return static_cast<double>(row[which]); };
      if (number(0) != reference) continue;
      ++seen;
      close += std::abs(depths.at(std::lround(number(2)) * width + std::lround(number(1))) / number(3) - 1) <=
                       0.005
                   ? 1
                   : 0;
    }
  });
  return close / seen;
}

Trial trial_on(aw::Stream& stream, const std::filesystem::path& folder, const aw::StereoOptions& options) {
  std::vector<aw::Camera> cameras;
  std::vector<aw::Photo> photos;
  const auto blank = [&](const aw::Shape& shape) {
    return aw::DepthMap{aw::Array<float>(stream, shape), aw::Array<aw::Vec3<float>>(stream, shape)};
  };
  for (const aw::io::PhotoFile& file : aw::io::read_photo_set(folder).photos) {
    const aw::Shape shape{file.camera.height, file.camera.width};
    cameras.push_back(file.camera);
    photos.push_back({file.camera, aw::upload(stream, file.read().pixels).reshape(shape), blank(shape)});
  }
  const std::vector<aw::StereoPlan> plans = aw::plan_stereo(cameras, {}, {source_count});
  const auto sources_of = [&](std::size_t view) {
    std::vector<aw::Photo> sources;
    for (const std::size_t source : plans.at(view).sources) sources.push_back(photos[source]);
    return sources;
  };
  const std::vector<aw::Photo> sources = sources_of(reference);
  if (sources.size() != source_count) throw std::runtime_error("the reference has too few sources");
  // The second pass reads the sources' first, which is timed as part of their own maps.
  for (const std::size_t view : plans[reference].sources)
    aw::estimate_depth(stream, photos[view], sources_of(view), plans[view].range, photos[view].map, options);

  const aw::Photo own = photos[reference];
  const auto run = [=, &stream, range = plans[reference].range] {
    aw::estimate_depth(stream, own, sources, range, own.map, options);
    aw::refine_depth(stream, own, sources, range, own.map, options);
  };
  const auto score = [=, &stream, points = aw::io::read_npy(folder / "sift_points.npy")] {
    return share_within_half_a_percent(points, aw::download(stream, own.map.depths), own.camera.width);
  };
  run();
  return {.run = run,
          .check = [=] { return score() >= 0.9; },
          .remark = fmt::format("{:.1f}% of points within 0.5%", 100 * score())};
}

}  // namespace

void add_stereo_cases(std::vector<Case>& cases, const std::filesystem::path& fountain) {
  using enum aw::StereoQuality;
  for (const std::pair<std::string, aw::StereoQuality>& preset :
       std::array<std::pair<std::string, aw::StereoQuality>, 3>{
           {{"stereo", balanced}, {"stereo-fast", fast}, {"stereo-best", best}}}) {
    const auto make = [=] {
      return Workload{[=](aw::Stream& stream) { return trial_on(stream, fountain, {preset.second}); },
                      [](const aw::Device& /*device*/) { return Peer{}; }};
    };
    const std::string name = preset.first + "/10x1536x1024";
    cases.insert(cases.end(), {{name, false, make}, {"cpu/" + name, true, make}});
  }
}

}  // namespace bench
