#include "ops/bvh/rays.hpp"
#include "anywarp/sort.hpp"
#include "anywarp/transform.hpp"
#include "ops/bvh/hardware.hpp"
#include "ops/bvh/morton.hpp"
#include "ops/bvh/queries.hpp"

namespace anywarp {
namespace ops::bvh {
namespace {

/// Rays that are a picture go to warps in tiles, whose rays stay together longer than a row's.
constexpr u32 tile_size = 32;
constexpr u32 picture_tile_width = 8;

/// A `Result` is a `Hit`, or a flag for any hit. `order` has a key for each ray, or none.
template <Kind Primitives, class Result>
void trace_ray(U32 item, In<u32> nodes, In<float> coordinates, In<Ray<float>> rays, F32 near, F32 far,
               In<u64> order, U32 bits, U32 width, U32 height, U32 tile_bits, Out<Result> results) {
  constexpr bool first_will_do = std::is_same_v<Result, u8>;
  const U32 tiles_across = ((width - 1) >> tile_bits) + 1;
  const U32 tile = item / tile_size;
  const U32 lane = item % tile_size;
  const U32 x = (tile % tiles_across << tile_bits) + (lane & ((1U << tile_bits) - 1));
  const U32 y = tile / tiles_across * (tile_size >> tile_bits) + (lane >> tile_bits);
  when(x < width && y < height, [&] {
    Var<u32> ray = y * width + x;
    when(order.size() != 0, [&] { ray = number_in(order[ray], bits); });
    const Hit<F32> hit = Search<Primitives>(nodes, coordinates).find_hit(rays[ray], near, far, first_will_do);
    if constexpr (first_will_do) {
      results[ray] = hit.primitive >= 0;
    } else {
      results.store(ray, hit);
    }
  });
}

/// The keys order rays by a coarse cell of their origin, and then by their direction.
void make_ray_key(U32 i, In<u32> nodes, In<float> coordinates, In<Ray<float>> rays, U32 bits, Out<u64> keys) {
  constexpr u32 origin_bits = 15;
  const Ray<F32> ray = rays[i];
  const auto place = morton_code(ray.origin, Tree<Kind::boxes>{nodes, coordinates}.node_box(0U));
  const auto heading = morton_code(ray.direction * (1 / magnitude(ray.direction)),
                                   Box<F32>{{-1.0F, -1.0F, -1.0F}, {1.0F, 1.0F, 1.0F}});
  keys[i] =
      (place >> (63 - origin_bits) << (64 - origin_bits) | heading >> (origin_bits - 1)) >> bits << bits | i;
}

template <class Result>
void trace_in_software(const Call& call, const detail::RawBvh& tree, const View<const Ray<float>>& rays,
                       const View<Result>& results, const RayOptions& options) {
  const u32 bits = number_bits(rays.size());
  const View<u64> order = scratch<u64>(call, options.reorder ? rays.size() : 0);
  if (options.reorder) {
    for_each_item(call, {"ray_keys", rays.size()}, make_ray_key, tree.nodes, tree.coordinates, rays, bits,
                  order);
    sort(call.stream, order);
  }

  // Checked mode tests the accesses of kernels alone.
  if (call.runs_natively() && !call.device().checked) {
    RayJob job{rays, order, options};
    std::get<View<Result>&>(std::tie(job.hits, job.flags)) = results;
    return trace_on_host(call, tree, job);
  }

  const auto [width, height] = picture_of(options.reorder ? Shape(rays.size()) : rays.shape());
  const u32 tile_width = height > 1 ? picture_tile_width : tile_size;
  const std::size_t items =
      std::size_t{tile_size} * ceil_div(width, tile_width) * ceil_div(height, tile_size / tile_width);
  visit_kind(tree, [&]<Kind Primitives> {
    for_each_item(call, searches("trace", items), trace_ray<Primitives, Result>, tree.nodes, tree.coordinates,
                  rays, options.min_distance, options.max_distance, order, bits, width, height,
                  static_cast<u32>(std::countr_zero(tile_width)), results);
  });
}

template <class Result>
void trace(const Call& call, const Bvh& bvh, const View<const Ray<float>>& rays, const View<Result>& results,
           const RayOptions& options) {
  if (!(options.min_distance >= 0 && options.min_distance <= options.max_distance)) {
    reject("{}: expected 0 <= min_distance <= max_distance, but they are {} and {}", call.op,
           options.min_distance, options.max_distance);
  }
  answer_each(call, bvh, "the rays", rays, results, [&](const auto& from, const auto& to) {
    if (!bvh.raw().scene) return trace_in_software(call, bvh.raw(), from, to, options);
    if constexpr (std::is_same_v<Result, u8>) {
      const View<Hit<float>> hits = scratch<Hit<float>>(call, to.shape());
      trace_scene(call, bvh.raw(), from, hits, options, true);
      transform(call.stream, hits, to, [](auto hit) { return hit.primitive >= 0; });
    } else {
      trace_scene(call, bvh.raw(), from, to, options, false);
    }
  });
}

}  // namespace
}  // namespace ops::bvh

void closest_hit(Stream& stream, const Bvh& bvh, const View<const Ray<float>>& rays,
                 const View<Hit<float>>& hits, const RayOptions& options) {
  ops::bvh::trace({stream, "closest_hit"}, bvh, rays, hits, options);
}

void any_hit(Stream& stream, const Bvh& bvh, const View<const Ray<float>>& rays, const View<u8>& hits,
             const RayOptions& options) {
  ops::bvh::trace({stream, "any_hit"}, bvh, rays, hits, options);
}

}  // namespace anywarp
