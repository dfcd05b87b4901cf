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

template <Kind Primitives, class Result>
struct Trace {
  static constexpr bool first_will_do = std::is_same_v<Result, u8>;

  /// `order` has a key for each ray, or none.
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, float>>
  static void run(const U& item, Memory<Side, const u32> nodes, Memory<Side, const float> coordinates,
                  Memory<Side, const Ray<float>> rays, const F& near, const F& far,
                  Memory<Side, const u64> order, const U& bits, const U& width, const U& height,
                  const U& tile_bits, Memory<Side, Result> results) {
    const U tiles_across = ((width - 1) >> tile_bits) + 1;
    const U tile = item / tile_size;
    const U lane = item % tile_size;
    const U x = (tile % tiles_across << tile_bits) + (lane & ((1U << tile_bits) - 1));
    const U y = tile / tiles_across * (tile_size >> tile_bits) + (lane >> tile_bits);
    when(x < width && y < height, [&] {
      Mut<Side, u32> ray = y * width + x;
      when(order.size() != 0, [&] { ray = number_in<Side>(order[ray], bits); });
      const Hit<F> hit =
          Search<Side, Primitives>(nodes, coordinates).find_hit(rays[ray], near, far, first_will_do);
      if constexpr (first_will_do) {
        results[ray] = hit.primitive >= 0;
      } else {
        results.store(ray, hit);
      }
    });
  }
};

/// By a coarse cell of the origin, and then by the direction.
struct MakeRayKeys {
  template <class Side, class U = Val<Side, u32>, class F = Val<Side, float>>
  static void run(const U& i, Memory<Side, const u32> nodes, Memory<Side, const float> coordinates,
                  Memory<Side, const Ray<float>> rays, const U& bits, Memory<Side, u64> keys) {
    constexpr u32 origin_bits = 15;
    const Ray<F> ray = rays[i];
    const auto place =
        morton_code<Side>(ray.origin, Tree<Side, Kind::boxes>{nodes, coordinates}.node_box(0U));
    const auto heading = morton_code<Side>(ray.direction * (1 / magnitude(ray.direction)),
                                           Box<F>{{-1.0F, -1.0F, -1.0F}, {1.0F, 1.0F, 1.0F}});
    keys[i] =
        (place >> (63 - origin_bits) << (64 - origin_bits) | heading >> (origin_bits - 1)) >> bits << bits |
        i;
  }
};

template <class Result>
void trace_in_software(const Call& call, const detail::RawBvh& tree, const View<const Ray<float>>& rays,
                       const View<Result>& results, const RayOptions& options) {
  const View<const u32> nodes = tree.nodes;
  const View<const float> coordinates = tree.coordinates;
  const u32 bits = number_bits(rays.size());
  const View<u64> order = scratch<u64>(call, options.reorder ? rays.size() : 0);
  if (options.reorder) {
    for_each_item<MakeRayKeys>(call, {"ray_keys", rays.size()}, nodes, coordinates, rays, bits, order);
    sort(call.stream, order);
  }

  if (takes_host_side(call)) {
    RayJob job{rays, order, options};
    std::get<View<Result>&>(std::tie(job.hits, job.flags)) = results;
    return trace_on_host(call, tree, job);
  }

  const auto [width, height] = picture_of(options.reorder ? Shape(rays.size()) : rays.shape());
  const u32 tile_width = height > 1 ? picture_tile_width : tile_size;
  const std::size_t items =
      std::size_t{tile_size} * ceil_div(width, tile_width) * ceil_div(height, tile_size / tile_width);
  visit_kind(tree, [&]<Kind Primitives> {
    launch_items<Trace<Primitives, Result>>(
        call, searches("trace", items), nodes, coordinates, rays, options.min_distance, options.max_distance,
        read_only(order), bits, width, height, static_cast<u32>(std::countr_zero(tile_width)), results);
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
