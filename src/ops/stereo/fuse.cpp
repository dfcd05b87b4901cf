// From depth maps to points. Each source in turn adds what it agrees with to the reference's pixels.

#include <numbers>

#include "anywarp/compact.hpp"
#include "anywarp/transfer.hpp"
#include "ops/common/arguments.hpp"
#include "ops/stereo/geometry.hpp"

namespace anywarp {
namespace ops::stereo {
namespace {

using Point = Vec3<float>;

/// A rigid motion from one frame to another.
template <class F>
struct Motion {
  Vec3<F> first_row, second_row, third_row, shift;

  Vec3<F> turn(const Vec3<F>& v) const { return {dot(first_row, v), dot(second_row, v), dot(third_row, v)}; }
  Vec3<F> move(const Vec3<F>& v) const { return turn(v) + shift; }
};

Motion<float> motion_between(const Camera& from, const Camera& to) {
  const auto row = [&](std::size_t i) { return narrowed(in_frame(from, to.rotation[i])); };
  return {row(0), row(1), row(2), narrowed(in_frame(to, from.centre() - to.centre()))};
}

/// The mean square of the sources' baselines across a pixel's ray, as a polynomial in the pixel's x and y.
/// Its root over a point's depth is the angle in radians between the views of that point.
template <class F>
struct Baseline {
  F constant, by_x, by_xx, by_y, by_yy;

  F squared_at(const F& x, const F& y) const {
    return constant + x * (by_x + by_xx * x) + y * (by_y + by_yy * y);
  }
};

Baseline<float> baseline_of(const Camera& camera, std::span<const Photo> sources) {
  std::array<double, 5> sums{};
  for (const Photo& source : sources) {
    const Vec3 step = in_frame(camera, source.camera.centre() - camera.centre());
    const Vec3 slope{step.z / camera.fx, step.z / camera.fy, 0.0};
    const Vec3 corner{step.x + slope.x * camera.cx, step.y + slope.y * camera.cy, 0.0};
    const std::array terms{dot(corner, corner), -2 * corner.x * slope.x, slope.x * slope.x,
                           -2 * corner.y * slope.y, slope.y * slope.y};
    std::ranges::transform(sums, terms, sums.begin(), std::plus());
  }
  const auto mean = [&](int term) {
    return static_cast<float>(sums[term] / static_cast<double>(sources.size()));
  };
  return {mean(0), mean(1), mean(2), mean(3), mean(4)};
}

/// How far apart floats are at the reference, in pixels at a depth of the widest baseline.
double float_spacing(const Photo& reference, std::span<const Photo> sources, const Vec3<double>& origin) {
  const Vec3 centre = reference.camera.centre();
  double widest = 0;
  for (const Photo& source : sources) widest = std::max(widest, length(source.camera.centre() - centre));
  return length(centre - origin) * 0x1p-23 * reference.camera.fx / widest;
}

template <class F, class U>
struct Pairing {
  Warp<F> to_source;
  Motion<F> to_reference;
  Lens<F> lens;
  U width, height;
  /// What its agreement adds to the count.
  F vote;
  Baseline<F> baseline;
};

/// In the reference's frame. A pixel that is to give no point has a count that is far below zero.
template <class F>
struct Sums {
  Vec3<F> position, normal;
  F count;
};
constexpr float veto = -1000;

struct Begin {
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, float>>
  static void run(const U& i, const U& width, Memory<Side, const Pairing<float, u32>> own,
                  Memory<Side, const float> depths, Memory<Side, const Point> normals,
                  Memory<Side, Sums<float>> sums) {
    const F depth = depths[i];
    sums.store(i, {own[0].lens.ray(cast<float>(i % width), cast<float>(i / width)) * depth, normals[i],
                   select(depth > 0 && isfinite(depth), F(1.0F), veto)});
  }
};

struct AddSource {
  /// The errors of depths and normals grow as the angle between views shrinks. The tolerances are for this
  /// one.
  static constexpr float wide_angle = 10 * std::numbers::pi_v<float> / 180;

  template <class Side, class U = Val<Side, u32>, class F = Val<Side, float>>
  static void run(const U& i, const U& width, Memory<Side, const Pairing<float, u32>> pairings,
                  Memory<Side, const float> depths, Memory<Side, const Point> normals,
                  Memory<Side, const float> source_depths, Memory<Side, const Point> source_normals,
                  const F& tolerance, const F& least_cosine, const F& most_widening,
                  Memory<Side, Sums<float>> sums) {
    const auto source = pairings[0];
    const F depth = depths[i];
    const F own_x = cast<float>(i % width);
    const F own_y = cast<float>(i / width);
    const Vec3<F> there = source.to_source.apply(own_x, own_y, 1 / depth);
    const F x = there.x / there.z + 0.5F;
    const F y = there.y / there.z + 0.5F;
    when(depth > 0 && there.z > 0 && x >= 0 && y >= 0 && x < cast<float>(source.width) &&
             y < cast<float>(source.height),
         [&] {
           const U column = cast<u32>(x);
           const U row = cast<u32>(y);
           const F seen = source_depths[row * source.width + column];
           const Vec3<F> normal = source.to_reference.turn(source_normals[row * source.width + column]);
           const F baseline = sqrt(greater(source.baseline.squared_at(own_x, own_y), F(1e-30F)));
           const F widening = lesser(greater(wide_angle * depth / baseline, F(1.0F)), most_widening);
           when(abs(seen - there.z * depth) < tolerance * widening * seen &&
                    1 - dot(normal, Vec3<F>(normals[i])) <= (1 - least_cosine) * widening * widening,
                [&] {
                  const Sums<F> old = sums.load(i);
                  const Vec3<F> point =
                      source.to_reference.move(source.lens.ray(cast<float>(column), cast<float>(row)) * seen);
                  sums.store(i, {old.position + point, old.normal + normal, old.count + source.vote});
                });
         });
  }
};

struct Finish {
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, float>>
  static void run(const U& i, Memory<Side, const Motion<float>> to_world, Memory<Side, const Sums<float>> all,
                  const F& least, Memory<Side, Point> positions, Memory<Side, Point> normals,
                  Memory<Side, u32> keeps) {
    const Sums<F> sums = all[i];
    const Motion<F> motion = to_world[0];
    positions.store(i, motion.move(sums.position * (1 / sums.count)));
    normals.store(i, motion.turn(sums.normal * (1 / sqrt(dot(sums.normal, sums.normal)))));
    keeps[i] = cast<u32>(sums.count >= least);
  }
};

}  // namespace
}  // namespace ops::stereo

Vec3<double> cloud_origin(const Photo& reference, std::span<const Photo> sources) {
  // A scene is several baselines deep, so this is a small part of a pixel.
  const bool floats_will_do = sources.empty() || ops::stereo::float_spacing(reference, sources, {}) < 0.25;
  return floats_will_do ? Vec3<double>{} : reference.camera.centre();
}

Scalar<i64> fuse_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                       const View<CloudPoint>& points, const FusionOptions& options) {
  using namespace ops::stereo;
  const ops::Call call(stream, "fuse_depth");
  require_photos(call, reference, sources, true);
  const std::size_t count = reference.pixels.size();
  ops::require_room(call, "the points", {points.raw()}, count, "the reference");
  if (options.fused_sources > sources.size() || options.min_views == 0U || !(options.depth_tolerance > 0) ||
      !(options.normal_tolerance_degrees > 0))
    reject("fuse_depth: expected no more fused_sources than sources, and min_views and tolerances above 0");
  const Vec3 centre = reference.camera.centre();
  if (!std::isfinite(length(options.origin))) reject("fuse_depth: the origin is not finite");
  if (is_far_out(centre - options.origin) && float_spacing(reference, sources, options.origin) > 4)
    reject(
        "fuse_depth: the reference is {:.3g} from the origin, where floats are coarser than its pixels: set "
        "FusionOptions::origin to cloud_origin(reference, sources)",
        length(centre - options.origin));

  const Baseline<float> baseline = baseline_of(reference.camera, sources);
  const auto pairing = [&](const Camera& camera, float vote) {
    return read_only(upload(
        stream,
        std::array{Pairing<float, u32>{
            warp_between(reference.camera, camera), motion_between(camera, reference.camera), lens_of(camera),
            static_cast<u32>(camera.width), static_cast<u32>(camera.height), vote, baseline}}));
  };
  const auto width = static_cast<u32>(reference.camera.width);
  const View<const float> depths = reference.map.depths;
  const View<const Point> normals = reference.map.normals;
  const View<Sums<float>> sums = scratch<Sums<float>>(call, count);
  for_each_item<Begin>(call, {"fuse_begin", count}, width, pairing(reference.camera, 1), depths, normals,
                       sums);
  const float least_cosine =
      std::cos(std::min(options.normal_tolerance_degrees, 180.0F) * std::numbers::pi_v<float> / 180);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for_each_item<AddSource>(
        call, {"fuse_source", count}, width, pairing(sources[i].camera, i < options.fused_sources ? veto : 1),
        depths, normals, read_only(sources[i].map.depths), read_only(sources[i].map.normals),
        options.depth_tolerance, least_cosine, options.scale_to_baseline ? 10.0F : 1.0F, sums);
  }

  Camera world = reference.camera;
  world.rotation = Camera{}.rotation;
  world.translation = options.origin * -1.0;
  const View<Point> positions = scratch<Point>(call, count);
  const View<Point> directions = scratch<Point>(call, count);
  const View<u32> keeps = scratch<u32>(call, count);
  for_each_item<Finish>(call, {"fuse_finish", count},
                        read_only(upload(stream, std::array{motion_between(reference.camera, world)})),
                        read_only(sums),
                        static_cast<float>(options.min_views.value_or(sources.size() > 2 ? 3 : 2)), positions,
                        directions, keeps);
  const auto fields = zip(positions, directions, contiguous(call, reference.pixels).reshape({count}));
  return detail::compact(stream, detail::Rest::dropped, detail::columns_of(fields),
                         detail::columns_of(points), {.flags = detail::columns_of(keeps)});
}

}  // namespace anywarp
