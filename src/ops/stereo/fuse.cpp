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

template <class F, class U>
struct Pairing {
  Warp<F> to_source;
  Motion<F> to_reference;
  Lens<F> lens;
  U width, height;
  /// What its agreement adds to the count.
  F vote;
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
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, float>>
  static void run(const U& i, const U& width, Memory<Side, const Pairing<float, u32>> pairings,
                  Memory<Side, const float> depths, Memory<Side, const Point> normals,
                  Memory<Side, const float> source_depths, Memory<Side, const Point> source_normals,
                  const F& tolerance, const F& least_cosine, Memory<Side, Sums<float>> sums) {
    const auto source = pairings[0];
    const F depth = depths[i];
    const Vec3<F> there = source.to_source.apply(cast<float>(i % width), cast<float>(i / width), 1 / depth);
    const F x = there.x / there.z + 0.5F;
    const F y = there.y / there.z + 0.5F;
    when(depth > 0 && there.z > 0 && x >= 0 && y >= 0 && x < cast<float>(source.width) &&
             y < cast<float>(source.height),
         [&] {
           const U column = cast<u32>(x);
           const U row = cast<u32>(y);
           const F seen = source_depths[row * source.width + column];
           const Vec3<F> normal = source.to_reference.turn(source_normals[row * source.width + column]);
           when(abs(seen - there.z * depth) < tolerance * seen &&
                    dot(normal, Vec3<F>(normals[i])) >= least_cosine,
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

  const auto pairing = [&](const Camera& camera, float vote) {
    return read_only(
        upload(stream,
               std::array{Pairing<float, u32>{
                   warp_between(reference.camera, camera), motion_between(camera, reference.camera),
                   lens_of(camera), static_cast<u32>(camera.width), static_cast<u32>(camera.height), vote}}));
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
    for_each_item<AddSource>(call, {"fuse_source", count}, width,
                             pairing(sources[i].camera, i < options.fused_sources ? veto : 1), depths,
                             normals, read_only(sources[i].map.depths), read_only(sources[i].map.normals),
                             options.depth_tolerance, least_cosine, sums);
  }

  Camera world = reference.camera;
  world.rotation = Camera{}.rotation;
  world.translation = {};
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
