// A rectified pair is two cameras side by side. What the right one does not confirm is filled in afterwards.

#include "anywarp/transfer.hpp"
#include "ops/common/arguments.hpp"
#include "ops/stereo/depth.hpp"
#include "ops/stereo/survey.hpp"

namespace anywarp {
namespace ops::stereo {
namespace {

/// Turns a row's depths into disparities. An unknown pixel takes the farther of the known ones on either side
/// of it.
void fill_row(U32 row, U32 width, F32 most, In<float> depths, Out<float> filled) {
  Var<float> known = 0.0F;
  const auto pass = [&](const U32& i) { known = select(depths[i] > 0, depths[i], known); };
  for_range(0U, width, [&](const U32& x) {
    pass(row * width + x);
    filled[row * width + x] = known;
  });
  known = 0.0F;
  for_range(0U, width, [&](const U32& from_end) {
    const U32 i = row * width + width - 1 - from_end;
    pass(i);
    const F32 depth = fast::max(filled[i], known);
    filled[i] = select(depth > 0, fast::min(fast::max(1 / depth - most, 0.0F), most), 0.0F);
  });
}

/// A pixel that is far from the median around it takes that. Its neighbours count by the likeness of their
/// colours. The median is found by halving its range.
void take_median(U32 item, I32 first, I32 width, I32 height, In<u32> colours, In<float> filled, F32 most,
                 I32 halvings, Out<float> disparities) {
  constexpr i32 side = 9;
  const I32 i = cast<i32>(item) + first;
  const I32 x = i % width;
  const I32 y = i / width;
  const U32 colour = colours[cast<u32>(i)];
  Var<float> median = most / 2;
  Var<float> step = most / 4;
  for_range(0, halvings, [&](const I32& /*round*/) {
    Var<float> balance = 0.0F;
    for_range(0, side * side, [&](const I32& k) {
      const I32 other = min(max(y + (k / side - side / 2), 0), height - 1) * width +
                        min(max(x + (k % side - side / 2), 0), width - 1);
      const F32 weight = likeness(colours[cast<u32>(other)], colour, 150);
      balance += select(filled[cast<u32>(other)] > median, weight, -weight);
    });
    median += select(balance > 0.0F, step, -step);
    step /= 2;
  });
  const F32 own = filled[cast<u32>(i)];
  disparities[cast<u32>(i)] = select(abs(own - median) < 0.5F, own, median);
}

/// Two views of one exposure allow a small window, which keeps edges sharp.
Schedule schedule_for(const StereoOptions& options) {
  constexpr std::array<Effort, 3> efforts{{{2, 1, 4, 3}, {4, 2, 8, 3}, {8, 4, 8, 4}}};
  return {.method = {.window = {.side = 3, .stride = 1, .colour_reach = 80, .noise = 0.5F},
                     .kept_sources = 1,
                     .smoothness = 0.1F,
                     .consistency = 0.2F,
                     .confirming_cost = 0.9F,
                     .confirming_error = 0.3F},
          .effort = efforts.at(static_cast<std::size_t>(options.quality)),
          .confirmations = 1,
          .min_contrast = 0,
          .seed = options.seed};
}

/// Their inverse depth is the disparity plus `most`, which gives the slants of a usual scene.
std::array<Photo, 2> side_by_side(const View<const Rgb>& left, const View<const Rgb>& right, double most) {
  const std::size_t height = left.shape()[0];
  const std::size_t width = left.shape()[1];
  const auto focal = static_cast<double>(std::max(width, height));
  const Camera camera{
      width, height, focal, focal, static_cast<double>(width) / 2, static_cast<double>(height) / 2};
  std::array photos{Photo{camera, left}, Photo{camera, right}};
  photos[1].camera.translation.x = -1 / focal;
  photos[1].camera.cx += most;
  return photos;
}

void require_pair(const Call& call, const View<const Rgb>& left, const View<const Rgb>& right,
                  std::optional<double> max_disparity) {
  if (left.shape().rank() != 2)
    reject("{}: expected images of two axes, but the left has {}", call.op, left.shape().rank());
  require_inputs(call, "the right image", {right.raw()}, left.shape(), "the left");
  if (max_disparity && !(*max_disparity >= 1))
    reject("{}: expected a max_disparity of at least 1, but got {}", call.op, *max_disparity);
  const std::array photos = side_by_side(left, right, 1);
  require_photos(call, photos[0], {&photos[1], 1}, false);
}

/// As `survey_pair`. It refuses only on the evidence of many windows, so a pair that it cannot match passes.
double surveyed_limit(const Call& call, const View<const Rgb>& left, const View<const Rgb>& right,
                      std::optional<double> given) {
  constexpr u32 widest = 256;
  const auto width = static_cast<u32>(left.shape()[1]);
  u32 halvings = 0;
  while (ceil_div(width, 1U << halvings) > widest) ++halvings;
  const View<u32> small_left = shrink(call, left, halvings);
  const View<u32> small_right = shrink(call, right, halvings);
  const Survey survey = match_sparsely(download(call.stream, small_left), download(call.stream, small_right),
                                       static_cast<int>(ceil_div(width, 1U << halvings)));
  const std::vector<float>& found = survey.disparities;
  if (found.size() < std::max<std::size_t>(survey.windows / 25, 20))
    return given.value_or(std::max(width / 2.0, 1.0));

  const double scale = 1U << halvings;
  const auto share_below = [&](double disparity) {
    return static_cast<double>(std::ranges::lower_bound(found, disparity / scale) - found.begin()) /
           static_cast<double>(found.size());
  };
  const auto percentile = [&](std::size_t percent) {
    return found[(found.size() - 1) * percent / 100] * scale;
  };
  // Calibration leaves a far background about a pixel off, and the survey errs by a part of its own pixel.
  const double slack = std::max(1.5, 0.4 * scale);
  if (share_below(-slack) > 0.1 && share_below(-slack) > 10 * (1 - share_below(slack)))
    reject(
        "{}: the images are swapped: what the left shows lies further right in the right one, by up to "
        "{:.0f} "
        "pixels",
        call.op, -percentile(1));
  if (share_below(-2 * slack) > 0.1)
    reject(
        "{}: {:.0f}% of the scene has negative disparities, down to {:.0f}: the images are swapped, or are "
        "not "
        "rectified for parallel cameras",
        call.op, 100 * share_below(-2 * slack), percentile(1));
  if (given && share_below(*given + slack) < 0.95)
    reject(
        "{}: a maximum disparity of {:g} is too small: {:.0f}% of the scene lies beyond it, up to about "
        "{:.0f}. "
        "Raise it, or leave it out to have it estimated",
        call.op, *given, 100 * (1 - share_below(*given)), percentile(99));
  // The room is for near things that are too small for the survey.
  return given.value_or(std::ceil(1.5 * std::max(percentile(100), 0.0) + 4 * scale));
}

}  // namespace
}  // namespace ops::stereo

double survey_pair(Stream& stream, const View<const Rgb>& left, const View<const Rgb>& right,
                   std::optional<double> max_disparity) {
  const ops::Call call(stream, "survey_pair");
  ops::stereo::require_pair(call, left, right, max_disparity);
  return ops::stereo::surveyed_limit(call, left, right, max_disparity);
}

void estimate_disparity(Stream& stream, const View<const Rgb>& left, const View<const Rgb>& right,
                        std::optional<double> max_disparity, const View<float>& disparities,
                        const StereoOptions& options) {
  using namespace ops;
  using namespace ops::stereo;
  const Call call(stream, "estimate_disparity");
  const Shape shape = left.shape();
  require_pair(call, left, right, max_disparity);
  require_outputs(call, "the disparities", {disparities.raw()}, shape, "the left image");
  if (!disparities.is_contiguous()) reject("estimate_disparity: the disparities must be contiguous");
  // While a graph is recorded, the images are not there yet.
  if (!max_disparity || (options.check_pair && !call.state.is_recording()))
    max_disparity = surveyed_limit(call, left, right, max_disparity);
  const auto most = static_cast<float>(std::min(*max_disparity, static_cast<double>(shape[1])));
  std::array photos = side_by_side(left, right, most);

  const auto job = [&](std::size_t side) {
    return Job{photos[side], {&photos[1 - side], 1}, {0.5 / most, 1.0 / most}, schedule_for(options)};
  };
  for (const std::size_t side : {0, 1}) {
    photos[side].map = {scratch<float>(call, shape), scratch<Vec3<float>>(call, shape)};
    estimate(call, job(side), photos[side].map);
  }
  refine(call, job(0), photos[0].map);

  const View<float> filled = scratch<float>(call, shape);
  for_each_item(call, {"stereo_fill", shape[0], 32}, fill_row, static_cast<u32>(shape[1]), most,
                photos[0].map.depths, filled);
  const View<const u32> colours = shrink(call, left, 0);
  const std::size_t band = 1 << 18;  // A slow GPU's watchdog would end a longer launch.
  for (std::size_t first = 0; first < shape.size(); first += band) {
    for_each_item(call, {"stereo_median", std::min(band, shape.size() - first)}, take_median,
                  static_cast<i32>(first), static_cast<i32>(shape[1]), static_cast<i32>(shape[0]), colours,
                  filled, most, static_cast<i32>(std::log2(most)) + 4, disparities);
    call.state.timeline()->flush();
  }
}

}  // namespace anywarp
