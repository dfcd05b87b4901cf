// What detectors do with boxes.

#include "model/operators/sampling.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

/// The points at which the regions' bins are sampled along one axis, with the shape (regions, bins, points).
struct BinSamples {
  /// `side` is 0 for x and 1 for y.
  BinSamples(const Node& node, int side, bool is_half_pixel) {
    constexpr double most_points = 1024;
    const Tensor corners =
        widened(node.input(1)) * node.attribute<double>("spatial_scale", 1) - (is_half_pixel ? 0.5 : 0);
    const Tensor start = corners(Slice{}, side, newaxis, newaxis);
    const Tensor length = corners(Slice{}, side + 2, newaxis, newaxis) - start;
    const i64 bins = size_attribute(node, side == 0 ? "output_width" : "output_height", 1);
    const Tensor bin = (is_half_pixel ? length : np::maximum(length, 1)) / bins;

    // By default a bin has about one point for each pixel. The largest region then tells how many to take.
    const i64 ratio = size_attribute(node, "sampling_ratio", 0, 0);
    count = ratio > 0 ? np::full_like(bin, ratio) : np::maximum(np::ceil(bin), 0);
    const double most = ratio > 0 || count.size() == 0 ? static_cast<double>(ratio) : np::max(count).item();
    if (!(most <= most_points)) node.refuse(fmt::format("more than {} points along a bin", most_points));
    const auto along = [&](i64 size, int axis) {
      return as_type(positions(node.stream(), size, axis, 3), bin.type());
    };
    const Tensor point = along(std::max<i64>(static_cast<i64>(most), 1), 2);
    at = start + along(bins, 1) * bin + (point + 0.5) * bin / count;
    is_used = point < count;
    is_near = (at >= -1) & (at <= node.shape(0)[side == 0 ? 3 : 2]);
  }

  Tensor at;
  Tensor count;
  Tensor is_used;
  /// A point that is more than a pixel outside the image gives zero.
  Tensor is_near;
};

auto load_roi_align(const Node& node) {
  const bool takes_maximum = choice<bool>(node, "mode", {{"avg", false}, {"max", true}});
  const bool is_half_pixel =
      node.opset() >= 16 && choice<bool>(node, "coordinate_transformation_mode",
                                         {{"half_pixel", true}, {"output_half_pixel", false}});
  return [=](Node& run) {
    const Tensor images = indices_input(run, 2);
    require_rank(run.input(0), "an input", 4, 4);
    require_shape(run.input(1), "regions", {static_cast<i64>(images.size()), 4});
    const BinSamples x(run, 0, is_half_pixel);
    const BinSamples y(run, 1, is_half_pixel);
    // The axes are the regions, the bins and points along y, those along x, two of taps, and the channels.
    const auto down = [](const Tensor& values) { return np::expand_dims(values, {3, 4}); };
    const auto across = [](const Tensor& values) { return np::expand_dims(values, {1, 2}); };
    const auto both = [&](const Tensor& rows, const Tensor& columns) {
      return np::expand_dims(down(rows) & across(columns), {5, 6, 7});
    };
    const Tensor taps = weighted_taps(run.input(0), along_axis(images, 0, 5), {down(y.at), across(x.at)},
                                      nn::Interpolation::linear, Outside::border);
    const Tensor terms = np::where(both(y.is_used, x.is_used), np::where(both(y.is_near, x.is_near), taps, 0),
                                   takes_maximum ? -infinity : 0);
    const Tensor count = (y.count * x.count)(ellipsis, newaxis);
    const np::Axes within_bin{2, 4, 5, 6};
    const Tensor bins = takes_maximum ? np::max(terms, within_bin) : np::sum(terms, within_bin) / count;
    return as_type(np::moveaxis(np::where(count > 0, bins, 0), -1, 1), run.type(0));
  };
}

/// A box on the host.
struct DetectedBox {
  DetectedBox(const float* numbers, bool is_centred) {
    for (int side = 0; side < 2; ++side) {
      const float first = is_centred ? numbers[side] - numbers[side + 2] / 2 : numbers[side];
      const float second = is_centred ? numbers[side] + numbers[side + 2] / 2 : numbers[side + 2];
      low[side] = std::min(first, second);
      high[side] = std::max(first, second);
    }
  }

  float area() const { return (high[0] - low[0]) * (high[1] - low[1]); }

  float intersection_over_union(const DetectedBox& other) const {
    float common = 1;
    for (int side = 0; side < 2; ++side)
      common *= std::max(std::min(high[side], other.high[side]) - std::max(low[side], other.low[side]), 0.0F);
    return common > 0 ? common / (area() + other.area() - common) : 0;
  }

  std::array<float, 2> low{};
  std::array<float, 2> high{};
};

/// Each choice depends on all those before it, so the host makes them.
Tensor run_non_max_suppression(const Node& node) {
  const Tensor given = node.input(1);
  require_rank(given, "scores", 3, 3);
  const auto [images, classes, count] = std::array{extent(given, 0), extent(given, 1), extent(given, 2)};
  require_shape(node.input(0), "boxes", {images, count, 4});
  const std::vector<float> boxes = node.input(0).to_vector<float>();
  const std::vector<float> scores = given.to_vector<float>();
  const i64 most = node.has(2) ? node.integer(2) : 0;
  const double most_overlap = node.has(3) ? node.number(3) : 0;
  const double least_score = node.has(4) ? node.number(4) : -infinity;
  const bool is_centred = flag(node, "center_point_box");

  Integers chosen;
  for (i64 line = 0; line < images * classes && count > 0; ++line) {
    const auto score = [&](i64 box) { return scores[static_cast<std::size_t>(line * count + box)]; };
    Integers candidates;
    for (i64 box = 0; box < count; ++box) {
      if (score(box) > least_score) candidates.push_back(box);
    }
    std::ranges::stable_sort(candidates, std::greater{}, score);
    std::vector<DetectedBox> kept;
    for (const i64 candidate : candidates) {
      if (std::ssize(kept) >= most) break;
      const DetectedBox box(boxes.data() + 4 * (line / classes * count + candidate), is_centred);
      const auto hides = [&](const DetectedBox& other) {
        return box.intersection_over_union(other) > most_overlap;
      };
      if (std::ranges::any_of(kept, hides)) continue;
      kept.push_back(box);
      chosen.insert(chosen.end(), {line / classes, line % classes, candidate});
    }
  }
  return np::reshape(np::asarray(node.stream(), chosen), {std::ssize(chosen) / 3, 3});
}

}  // namespace

void add_detection(Operators& operators) {
  operators.add("RoiAlign", load_roi_align, {.waits = true});
  operators.add("NonMaxSuppression", run_non_max_suppression, {.waits = true});
}

}  // namespace anywarp::model
