// Which views serve each other, and over what depths.

#include <map>
#include <numbers>
#include <numeric>

#include "base/parallel.hpp"
#include "ops/stereo/geometry.hpp"
#include "ops/stereo/thumbnail.hpp"

namespace anywarp {
namespace ops::stereo {
namespace {

using Point = Vec3<double>;
using Scores = std::map<u32, double>;
/// Rising depths, with what each other camera is worth there.
using Slices = std::vector<std::pair<double, Scores>>;

class Planner {
 public:
  Planner(std::span<const Camera> cameras, const StereoPlanOptions& options)
      : cameras_(cameras), max_sources_(options.max_sources), thumbnails_(options.thumbnails) {
    for (const Camera& camera : cameras) centres_.push_back(camera.centre());
  }

  StereoPlan from_points(u32 own, const std::vector<const SparsePoint*>& points) const {
    constexpr std::size_t least_points = 10;
    Scores scores;
    std::vector<double> depths;
    for (const SparsePoint* point : points) {
      const double depth = cameras_[own].project(point->position).z;
      if (!(depth > 0 && std::isfinite(depth))) continue;
      depths.push_back(depth);
      for (const u32 other : point->seen_by) scores[other] += worth(own, other, point->position);
    }
    if (depths.size() < least_points) return {};
    std::ranges::sort(depths);
    const std::size_t outliers = depths.size() / 200;
    return {best_of(own, scores), {0.7 * depths[outliers], 1.5 * depths[depths.size() - 1 - outliers]}};
  }

  /// The scene is taken to start at the nearest depth at which two others serve well, unless the thumbnails
  /// show that it is much farther. Views that suit a farther one may not see it at all. The range is all the
  /// depths at which the sources see a part of the image.
  StereoPlan from_overlap(u32 own) const {
    constexpr std::size_t slices_in_scene = 8;  // They double the depth.
    const std::vector<u32> others = nearest_to(own);
    if (others.empty()) return {};
    const double spacing =
        length(centres_[others[std::min<std::size_t>(others.size(), 3) - 1]] - centres_[own]);
    Slices slices;
    for (int step = -22; step < 60; ++step) {
      const double depth = spacing * std::pow(1.1, step);
      slices.emplace_back(depth, scores_at(own, others, depth));
    }
    const auto total = [&](const Scores& scores, const std::vector<u32>& sources) {
      double sum = 0;
      for (const u32 source : sources) sum += scores.at(source);
      return sum;
    };
    std::vector<double> merits;
    for (const auto& slice : slices) {
      std::vector<u32> two = best_of(own, slice.second);
      two.resize(std::min<std::size_t>(two.size(), 2));
      merits.push_back(total(slice.second, two));
    }
    const double enough = 0.7 * std::ranges::max(merits);
    const std::size_t guess =
        std::ranges::find_if(merits, [&](double merit) { return merit >= enough; }) - merits.begin();
    const std::size_t first = slice_in_thumbnails(own, slices, guess).value_or(guess);
    Scores sums;
    for (std::size_t i = first; i < std::min(first + slices_in_scene, slices.size()); ++i) {
      for (const auto& [other, score] : slices[i].second) sums[other] += score;
    }
    StereoPlan plan{best_of(own, sums), {INFINITY, 0}};
    for (const auto& [depth, scores] : slices) {
      if (total(scores, plan.sources) == 0) continue;
      plan.range = {std::min(plan.range.nearest, depth / 1.1),
                    depth == slices.back().first ? INFINITY : depth * 1.1};
    }
    return plan.sources.empty() ? StereoPlan{} : plan;
  }

 private:
  /// The slice at which the scene starts, if that is over 2.5 times as far as the guess.
  std::optional<std::size_t> slice_in_thumbnails(u32 own, const Slices& slices, std::size_t guess) const {
    const std::size_t first = guess + 10;
    if (thumbnails_.empty() || first >= slices.size()) return std::nullopt;
    std::vector<SmallView> sources;
    for (const u32 other : best_of(own, slices[guess].second)) {
      if (sources.size() < 2) sources.push_back({cameras_[other], thumbnails_[other]});
    }
    std::vector<double> depths;
    for (std::size_t i = first; i < slices.size(); ++i) depths.push_back(slices[i].first);
    const std::optional found = matching_depth({cameras_[own], thumbnails_[own]}, sources, depths);
    return found ? std::optional(first + *found) : std::nullopt;
  }

  /// From 0 to 1. A narrow angle at the point measures poorly, and a wide one or another scale matches
  /// poorly.
  double worth(u32 own, u32 other, const Point& point) const {
    constexpr double degree = std::numbers::pi / 180;
    constexpr double ideal = 8 * degree;
    const Point first = point - centres_[own];
    const Point second = point - centres_[other];
    const double angle = std::atan2(length(cross(first, second)), dot(first, second));
    const double scale = length(first) / cameras_[own].fx / (length(second) / cameras_[other].fx);
    if (!(angle < 65 * degree && scale > 0)) return 0;
    return (angle < ideal ? angle / ideal : std::exp(-std::pow((angle - ideal) / (25 * degree), 2))) *
           std::min(scale, 1 / scale);
  }

  std::vector<u32> best_of(u32 own, const Scores& scores) const {
    std::vector<u32> best;
    for (const auto& [other, score] : scores) {
      if (score > 0 && has_baseline(cameras_[own], cameras_[other])) best.push_back(other);
    }
    std::ranges::stable_sort(best, std::greater(), [&](u32 other) { return scores.at(other); });
    best.resize(std::min(best.size(), max_sources_));
    while (best.size() > 2 && scores.at(best.back()) < 0.05 * scores.at(best.front())) best.pop_back();
    return best;
  }

  std::vector<u32> nearest_to(u32 own) const {
    std::vector<u32> others(cameras_.size());
    std::iota(others.begin(), others.end(), 0U);
    std::erase_if(others, [&](u32 other) { return !has_baseline(cameras_[own], cameras_[other]); });
    const std::size_t kept = std::min<std::size_t>(others.size(), 64);
    std::ranges::partial_sort(others, others.begin() + static_cast<std::ptrdiff_t>(kept), {}, [&](u32 other) {
      return std::pair(length(centres_[other] - centres_[own]), other);
    });
    others.resize(kept);
    if (kept == 0) return others;
    // Shots from one spot differ by jitter.
    const auto distance = [&](u32 other) { return length(centres_[other] - centres_[own]); };
    std::erase_if(others, [&, least = distance(others[kept * 3 / 4]) / 100](u32 other) {
      return distance(other) < least;
    });
    return others;
  }

  Scores scores_at(u32 own, const std::vector<u32>& others, double depth) const {
    constexpr std::array shares{0.05, 0.275, 0.5, 0.725, 0.95};
    const auto is_within = [](double at, std::size_t size) {
      return at >= 0 && at < static_cast<double>(size);
    };
    const Camera& camera = cameras_[own];
    Scores scores;
    for (const u32 other : others) {
      double& score = scores[other];
      for (std::size_t i = 0; i < shares.size() * shares.size(); ++i) {
        const Point point =
            camera.unproject(shares[i % shares.size()] * static_cast<double>(camera.width),
                             shares[i / shares.size()] * static_cast<double>(camera.height), depth);
        const Point seen = cameras_[other].project(point);
        if (seen.z > 0 && is_within(seen.x, cameras_[other].width) &&
            is_within(seen.y, cameras_[other].height))
          score += worth(own, other, point);
      }
    }
    return scores;
  }

  std::span<const Camera> cameras_;
  std::size_t max_sources_;
  std::span<const Thumbnail> thumbnails_;
  std::vector<Point> centres_;
};

}  // namespace
}  // namespace ops::stereo

std::vector<StereoPlan> plan_stereo(std::span<const Camera> cameras, std::span<const SparsePoint> points,
                                    const StereoPlanOptions& options) {
  if (options.max_sources - 1 >= ops::stereo::most_sources)
    reject("plan_stereo: expected a max_sources from 1 to {}, but got {}", ops::stereo::most_sources,
           options.max_sources);
  for (std::size_t i = 0; i < cameras.size(); ++i) {
    if (const char* fault = cameras[i].fault(); fault != nullptr)
      reject("plan_stereo: camera {} is unsound: {}", i, fault);
  }
  if (!options.thumbnails.empty() && options.thumbnails.size() != cameras.size())
    reject("plan_stereo: expected a thumbnail for each of {} cameras, but got {}", cameras.size(),
           options.thumbnails.size());
  for (const Thumbnail& image : options.thumbnails) {
    if (image.greys.empty() || image.greys.size() != image.width * image.height)
      reject("plan_stereo: a thumbnail of {} x {} has {} greys", image.width, image.height,
             image.greys.size());
  }
  std::vector<std::vector<const SparsePoint*>> seen(cameras.size());
  for (const SparsePoint& point : points) {
    for (const u32 camera : point.seen_by) {
      if (camera >= cameras.size())
        reject("plan_stereo: a point names camera {}, but there are {}", camera, cameras.size());
      seen[camera].push_back(&point);
    }
  }
  const ops::stereo::Planner planner(cameras, options);
  std::vector<StereoPlan> plans(cameras.size());
  parallel_for(cameras.size(), [&](std::size_t i) {
    plans[i] = planner.from_points(i, seen[i]);
    if (plans[i].sources.empty()) plans[i] = planner.from_overlap(i);
  });
  return plans;
}

}  // namespace anywarp
