// From depth maps to points. Each source in turn adds what it agrees with to the reference's pixels.

#include <numbers>

#include "anywarp/compact.hpp"
#include "anywarp/transfer.hpp"
#include "ops/common/arguments.hpp"
#include "ops/stereo/geometry.hpp"

namespace anywarp {
namespace ops::stereo {
namespace {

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

/// The sums are in the reference's frame. A pixel that is to give no point has a count far below zero.
template <class F>
struct Sums {
  Vec3<F> position, normal;
  F count;
};
constexpr float veto = -1000;

/// Starts a pixel's sums with its own point.
void begin_sums(U32 i, U32 width, In<Pairing<float, u32>> own, In<float> depths, In<Vec3<float>> normals,
                Out<Sums<float>> sums) {
  const F32 depth = depths[i];
  sums.store(i, {own[0].lens.ray(cast<float>(i % width), cast<float>(i / width)) * depth, normals[i],
                 select(depth > 0 && isfinite(depth), 1.0F, veto)});
}

/// The errors of depths and normals grow as the angle between views shrinks. The tolerances hold at this one.
constexpr float wide_angle = 10 * std::numbers::pi_v<float> / 180;

/// Adds the source's point to a pixel's sums, if the two agree in depth and in normal.
void add_source(U32 i, U32 width, In<Pairing<float, u32>> pairings, In<float> depths, In<Vec3<float>> normals,
                In<float> source_depths, In<Vec3<float>> source_normals, F32 tolerance, F32 least_cosine,
                F32 most_widening, Out<Sums<float>> sums) {
  const auto source = pairings[0];
  const F32 depth = depths[i];
  const F32 own_x = cast<float>(i % width);
  const F32 own_y = cast<float>(i / width);
  const Vec3<F32> there = source.to_source.apply(own_x, own_y, 1 / depth);
  const F32 x = there.x / there.z + 0.5F;
  const F32 y = there.y / there.z + 0.5F;
  const auto is_seen = depth > 0 && there.z > 0 && x >= 0 && y >= 0 && x < cast<float>(source.width) &&
                       y < cast<float>(source.height);
  when(is_seen, [&] {
    const U32 column = cast<u32>(x);
    const U32 row = cast<u32>(y);
    const F32 seen = source_depths[row * source.width + column];
    const Vec3<F32> normal = source.to_reference.turn(source_normals[row * source.width + column]);
    const F32 baseline = sqrt(fast::max(source.baseline.squared_at(own_x, own_y), 1e-30F));
    const F32 widening = fast::min(fast::max(wide_angle * depth / baseline, 1.0F), most_widening);
    const auto agrees = abs(seen - there.z * depth) < tolerance * widening * seen &&
                        1 - dot(normal, normals[i]) <= (1 - least_cosine) * widening * widening;
    when(agrees, [&] {
      const Sums<F32> old = sums.load(i);
      const Vec3<F32> point =
          source.to_reference.move(source.lens.ray(cast<float>(column), cast<float>(row)) * seen);
      sums.store(i, {old.position + point, old.normal + normal, old.count + source.vote});
    });
  });
}

/// Takes the means into the world's frame, and keeps the points on which at least `least` views agree.
void finish_points(U32 i, In<Motion<float>> to_world, In<Sums<float>> all, F32 least,
                   Out<Vec3<float>> positions, Out<Vec3<float>> normals, Out<u32> keeps) {
  const Sums<F32> sums = all[i];
  const Motion<F32> motion = to_world[0];
  positions.store(i, motion.move(sums.position * (1 / sums.count)));
  normals.store(i, motion.turn(sums.normal * (1 / sqrt(dot(sums.normal, sums.normal)))));
  keeps[i] = cast<u32>(sums.count >= least);
}

}  // namespace
}  // namespace ops::stereo

Vec3<double> cloud_origin(const Photo& reference, std::span<const Photo> sources) {
  // A scene is several baselines deep, so this is a small part of a pixel.
  const bool floats_will_do = sources.empty() || ops::stereo::float_spacing(reference, sources, {}) < 0.25;
  return floats_will_do ? Vec3<double>{} : reference.camera.centre();
}

Scalar<i64> fuse_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                       const View<CloudPoint>& points, const FusionOptions& options) {
  using namespace ops;
  using namespace ops::stereo;
  const Call call(stream, "fuse_depth");
  require_photos(call, reference, sources, true);
  const std::size_t count = reference.pixels.size();
  require_room(call, "the points", {points.raw()}, count, "the reference");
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
    return upload(stream, std::array{Pairing<float, u32>{warp_between(reference.camera, camera),
                                                         motion_between(camera, reference.camera),
                                                         lens_of(camera), static_cast<u32>(camera.width),
                                                         static_cast<u32>(camera.height), vote, baseline}});
  };
  const auto width = static_cast<u32>(reference.camera.width);
  const View<const float> depths = reference.map.depths;
  const View<const Vec3<float>> normals = reference.map.normals;
  const View<Sums<float>> sums = scratch<Sums<float>>(call, count);
  for_each_item(call, {"fuse_begin", count}, begin_sums, width, pairing(reference.camera, 1), depths, normals,
                sums);
  const float least_cosine =
      std::cos(std::min(options.normal_tolerance_degrees, 180.0F) * std::numbers::pi_v<float> / 180);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    for_each_item(call, {"fuse_source", count}, add_source, width,
                  pairing(sources[i].camera, i < options.fused_sources ? veto : 1), depths, normals,
                  sources[i].map.depths, sources[i].map.normals, options.depth_tolerance, least_cosine,
                  options.scale_to_baseline ? 10.0F : 1.0F, sums);
  }

  Camera world = reference.camera;
  world.rotation = Camera{}.rotation;
  world.translation = options.origin * -1.0;
  const View<Vec3<float>> positions = scratch<Vec3<float>>(call, count);
  const View<Vec3<float>> directions = scratch<Vec3<float>>(call, count);
  const View<u32> keeps = scratch<u32>(call, count);
  for_each_item(call, {"fuse_finish", count}, finish_points,
                upload(stream, std::array{motion_between(reference.camera, world)}), sums,
                static_cast<float>(options.min_views.value_or(sources.size() > 2 ? 3 : 2)), positions,
                directions, keeps);
  const auto fields = zip(positions, directions, contiguous(call, reference.pixels).reshape({count}));
  return detail::compact(stream, detail::Rest::dropped, detail::columns_of(fields),
                         detail::columns_of(points), {.flags = detail::columns_of(keeps)});
}

}  // namespace anywarp
