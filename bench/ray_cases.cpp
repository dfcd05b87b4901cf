// Trees and rays: on a GPU beside its Vulkan ray-tracing pipeline, and on the CPU beside Embree.

#include <fmt/core.h>

#include "data.hpp"
#include "peers/embree.hpp"

namespace bench {
namespace {

using Point = aw::Vec3<float>;
using Ray = aw::Ray<float>;
using Hit = aw::Hit<float>;
using Mesh = std::shared_ptr<const aw::io::Mesh>;

constexpr std::size_t width = 1920;
constexpr std::size_t height = 1080;

Point unit(const Point& v) { return v * (1 / std::sqrt(dot(v, v))); }

Point random_direction(std::uint64_t position) {
  return unit(
      {random_normal(3 * position), random_normal(3 * position + 1), random_normal(3 * position + 2)});
}

Host<Ray> primary_rays() {
  const Point eye{-12, 0, 2};
  const Point forward = unit(Point{12, 0, 4} - eye);
  const Point right = unit(cross(forward, Point{0, 0, 1}));
  const float pixel = 2 * std::tan(std::numbers::pi_v<float> / 6) / height;
  return generate<Ray>(width * height, [&](std::size_t i) {
    const auto from_middle = [&](std::size_t at, std::size_t size) {
      return pixel * (static_cast<float>(at) + 0.5F - 0.5F * static_cast<float>(size));
    };
    return Ray{eye, unit(forward + right * from_middle(i % width, width) +
                         cross(forward, right) * from_middle(i / width, height))};
  });
}

/// One cosine-weighted bounce from each hit. A ray that missed stays.
Host<Ray> bounced(const aw::io::Mesh& mesh, const Embree& tree, const std::vector<Ray>& rays) {
  return generate<Ray>(rays.size(), [&](std::size_t i) {
    const Hit hit = tree.closest_hit(rays[i]);
    if (hit.primitive < 0) return rays[i];
    const auto corner = [&](int which) { return mesh.vertices[mesh.triangles[hit.primitive][which]]; };
    const Point normal = unit(cross(corner(1) - corner(0), corner(2) - corner(0)));
    const Point facing = normal * (dot(normal, rays[i].direction) > 0 ? -1.0F : 1.0F);
    return Ray{rays[i].origin + rays[i].direction * hit.distance + facing * 1e-3F,
               unit(facing + random_direction(i) * 0.9999F)};
  });
}

/// Copies of a mesh, turned at random and scattered in a cube of ten times its size.
Mesh scattered(const aw::io::Mesh& model, std::size_t triangles) {
  const auto [low, high] = std::ranges::minmax(model.vertices, {}, &Point::x);
  aw::io::Mesh all;
  for (std::uint64_t copy = 0; all.triangles.size() < triangles; ++copy) {
    const Point x = random_direction(2 * copy);
    const Point y = unit(cross(x, random_direction(2 * copy + 1)));
    const Point place =
        Point{random_float(~(3 * copy)), random_float(~(3 * copy + 1)), random_float(~(3 * copy + 2))} *
        (5 * (high.x - low.x));
    const auto first = static_cast<uint32_t>(all.vertices.size());
    for (const Point& v : model.vertices)
      all.vertices.push_back(place + x * v.x + y * v.y + cross(x, y) * v.z);
    for (const auto& [a, b, c] : model.triangles) all.triangles.push_back({first + a, first + b, first + c});
  }
  all.triangles.resize(triangles);
  return std::make_shared<aw::io::Mesh>(std::move(all));
}

/// Two right tests may differ on a ray that grazes an edge, which about one in a million does.
bool agrees(const Embree& reference, const std::vector<Ray>& rays, const std::vector<Hit>& hits) {
  return parallel_sum(rays.size(), [&](std::size_t i) {
           const Hit expected = reference.closest_hit(rays[i]);
           const float tolerance =
               hits[i].primitive == expected.primitive ? 1e-2F : 1e-4F;  // A flat angle blurs the distance.
           return hits[i].distance != expected.distance &&
                  !(std::abs(hits[i].distance - expected.distance) <
                    tolerance * (1 + std::min(expected.distance, hits[i].distance)));
         }) <= rays.size() / 100'000;
}

struct OnDevice {
  OnDevice(aw::Stream& stream, const aw::io::Mesh& mesh, const std::vector<Ray>& host_rays,
           const aw::Shape& shape)
      : vertices(aw::upload(stream, mesh.vertices)),
        triangles(aw::upload(stream, mesh.triangles)),
        rays(aw::upload(stream, host_rays).reshape(shape)),
        hits(stream, shape) {}

  aw::Array<Point> vertices;
  aw::Array<aw::Triangle> triangles;
  aw::View<Ray> rays;
  aw::Array<Hit> hits;
  aw::Bvh bvh;
};

/// The same call on the same card, opened for ray tracing.
Peer pipeline_peer(const aw::Device& ours, const Mesh& mesh, const Embree& reference, const Host<Ray>& rays) {
  for (const aw::DeviceInfo& info : aw::list_devices().devices) {
    if (!info.capabilities.ray_tracing || info.name != ours.info().name) continue;
    const auto stream = std::make_shared<aw::Stream>(aw::Device::open(info.id, {.ray_tracing = true}));
    const auto on = std::make_shared<OnDevice>(*stream, *mesh, *rays, aw::Shape{height, width});
    on->bvh = aw::Bvh(*stream, on->vertices, on->triangles);
    const auto run = [=] { aw::closest_hit(*stream, on->bvh, on->rays, on->hits); };
    run();
    if (!agrees(reference, *rays, aw::download(*stream, on->hits)))
      throw std::runtime_error("the pipeline's result is wrong");
    return {"Vulkan ray-tracing pipeline", [=] { return seconds_after_flush(*stream, run); }};
  }
  return {};
}

/// One ray at a time, on all cores.
Peer embree_peer(const Mesh& mesh, const Host<Ray>& rays) {
  return {Embree::name(),
          [=, tree = Embree(*mesh, false), hits = std::make_shared<std::vector<Hit>>(rays->size())] {
            std::atomic<std::size_t> next_row = 0;
            return host_seconds([&] {
              parallel_sum(height, [&](std::size_t /*turn*/) {
                for (std::size_t first = width * next_row++, i = first; i < first + width; ++i)
                  (*hits)[i] = tree.closest_hit((*rays)[i]);
                return 0;
              });
            });
          }};
}

Workload trace(const std::filesystem::path& file, bool diffuse, aw::BvhPreset preset, bool reorder) {
  const Mesh mesh = std::make_shared<aw::io::Mesh>(aw::io::read_mesh(file));
  const Embree reference(*mesh, true);
  const Host<Ray> rays = diffuse ? bounced(*mesh, reference, *primary_rays()) : primary_rays();
  const auto trial = [=](aw::Stream& stream) {
    const auto on = std::make_shared<OnDevice>(stream, *mesh, *rays, aw::Shape{height, width});
    on->bvh = aw::Bvh(stream, on->vertices, on->triangles, {preset});
    return Trial{
        .run = [=, &stream] { aw::closest_hit(stream, on->bvh, on->rays, on->hits, {.reorder = reorder}); },
        .check = [=, &stream] { return agrees(reference, *rays, aw::download(stream, on->hits)); },
        .remark = fmt::format("tree cost {:.1f}", on->bvh.cost(stream).read(stream))};
  };
  return {trial, [=](const aw::Device& device) {
            return device.info().api == aw::Api::cpu ? embree_peer(mesh, rays)
                                                     : pipeline_peer(device, mesh, reference, rays);
          }};
}

/// With no preset it is a refit. Rays toward some of the triangles check the tree.
Workload build(const std::filesystem::path& file, std::size_t triangles,
               std::optional<aw::BvhPreset> preset) {
  const Mesh mesh = scattered(aw::io::read_mesh(file), triangles);
  const Host<Ray> rays = generate<Ray>(100'000, [&](std::size_t i) {
    const auto [a, b, c] = mesh->triangles[random_bits(i) % triangles];
    const Point direction = random_direction(i) * 0.01F;
    return Ray{(mesh->vertices[a] + mesh->vertices[b] + mesh->vertices[c]) * (1.0F / 3) - direction,
               direction};
  });
  const auto trial = [=](aw::Stream& stream) {
    const auto on = std::make_shared<OnDevice>(stream, *mesh, *rays, rays->size());
    const auto rebuild = [=, &stream] {
      on->bvh = {};
      on->bvh = aw::Bvh(stream, on->vertices, on->triangles, {preset.value_or(aw::BvhPreset::fast_queries)});
    };
    const std::size_t before = (stream.device().trim(), stream.device().statistics().bytes_in_use);
    rebuild();
    const double peak = static_cast<double>(stream.device().statistics().peak_bytes_in_use - before) /
                        static_cast<double>(triangles);
    return Trial{
        .run = [=, &stream] { preset ? rebuild() : on->bvh.refit(stream, on->vertices, on->triangles); },
        .check =
            [=, &stream] {
              aw::closest_hit(stream, on->bvh, on->rays, on->hits);
              return agrees(Embree(*mesh, true), *rays, aw::download(stream, on->hits));
            },
        .remark = fmt::format("tree cost {:.1f}, at most {:.0f} bytes a triangle",
                              on->bvh.cost(stream).read(stream), peak)};
  };
  return {trial, [=](const aw::Device& device) {
            return device.info().api == aw::Api::cpu
                       ? Peer{Embree::name(), [=] { return Embree(*mesh, false).seconds; }}
                       : Peer{};
          }};
}

}  // namespace

void add_ray_cases(std::vector<Case>& cases, const std::filesystem::path& meshes) {
  using enum aw::BvhPreset;
  const auto add = [&](const std::string& name, const std::function<Workload()>& make) {
    cases.insert(cases.end(), {{name, false, make}, {"cpu/" + name, true, make}});
  };
  const auto sponza = meshes / "sponza_dabrovic.obj";
  const auto bunny = meshes / "bun_zipper.ply";
  for (const bool diffuse : {false, true}) {
    const std::string which = diffuse ? "/diffuse/sponza" : "/primary/sponza";
    add("rays" + which, [=] { return trace(sponza, diffuse, fast_queries, false); });
    add("rays-fast-build" + which, [=] { return trace(sponza, diffuse, fast_build, false); });
  }
  add("rays-reordered/diffuse/sponza", [=] { return trace(sponza, true, fast_queries, true); });
  for (const std::size_t millions : {1, 3, 10}) {
    add(fmt::format("bvh-build/{}M", millions),
        [=] { return build(bunny, millions * 1'000'000, fast_queries); });
    add(fmt::format("bvh-fast-build/{}M", millions),
        [=] { return build(bunny, millions * 1'000'000, fast_build); });
  }
  add("bvh-refit/10M", [=] { return build(bunny, 10'000'000, std::nullopt); });
}

}  // namespace bench
