// Trees and stereo, and their files. Structs arrive as rows of numbers.

#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include <anywarp/io/mesh.hpp>
#include <anywarp/io/photos.hpp>

#include "binding.hpp"

namespace binding {
namespace {

using aw::Stream;
using Point = aw::Vec3<float>;
using Path = std::filesystem::path;

template <class T>
nb::bytearray bytes_of(const std::vector<T>& elements) {
  return nb::bytearray(elements.data(), elements.size() * sizeof(T));
}

template <class Read>
auto without_gil(Read read) {
  const WithoutGil released;
  return read();
}

void bind_trees(nb::module_& module) {
  nb::class_<aw::Bvh>(module, "Bvh").def_prop_ro("size", &aw::Bvh::size);
  // With no triangles, the first view holds boxes.
  module.def(
      "build_bvh",
      queued(+[](Stream& stream, const RawView& points, std::optional<RawView> triangles, bool fast_build) {
        const aw::BvhOptions options{fast_build ? aw::BvhPreset::fast_build : aw::BvhPreset::fast_queries};
        return triangles ? aw::Bvh(stream, rows<Point>(points), rows<aw::Triangle>(*triangles), options)
                         : aw::Bvh(stream, rows<aw::Box<float>>(points), options);
      }),
      "queue"_a, "points"_a, "triangles"_a.none(), "fast_build"_a);
  module.def(
      "refit",
      queued(+[](Stream& stream, aw::Bvh& bvh, const RawView& points, std::optional<RawView> triangles) {
        triangles ? bvh.refit(stream, rows<Point>(points), rows<aw::Triangle>(*triangles))
                  : bvh.refit(stream, rows<aw::Box<float>>(points));
      }),
      "queue"_a, "bvh"_a, "points"_a, "triangles"_a.none());
  module.def("closest_hit", queued(+[](Stream& stream, const aw::Bvh& bvh, const RawView& rays,
                                       const RawView& hits, float from, float to, bool reorder) {
               aw::closest_hit(stream, bvh, rows<aw::Ray<float>>(rays), rows<aw::Hit<float>>(hits),
                               {from, to, reorder});
             }));
  module.def("any_hit", queued(+[](Stream& stream, const aw::Bvh& bvh, const RawView& rays,
                                   const RawView& hits, float from, float to, bool reorder) {
               aw::any_hit(stream, bvh, rows<aw::Ray<float>>(rays), aw::View<std::uint8_t>(hits),
                           {from, to, reorder});
             }));
  module.def("closest_point", queued(+[](Stream& stream, const aw::Bvh& bvh, const RawView& points,
                                         const RawView& nearest, float max_distance) {
               aw::closest_point(stream, bvh, rows<Point>(points), rows<aw::Nearest<float>>(nearest),
                                 {max_distance});
             }));
  module.def(
      "overlaps",
      queued(+[](Stream& stream, const aw::Bvh& bvh, std::optional<RawView> boxes, const RawView& pairs) {
        const auto found = rows<aw::IndexPair>(pairs);
        return RawView((boxes ? aw::overlaps(stream, bvh, rows<aw::Box<float>>(*boxes), found)
                              : aw::self_overlaps(stream, bvh, found))
                           .raw());
      }),
      "queue"_a, "bvh"_a, "boxes"_a.none(), "pairs"_a);
  module.def("read_mesh", [](const Path& path) {
    const aw::io::Mesh mesh = without_gil([&] { return aw::io::read_mesh(path); });
    const aw::Vec3<double> origin = aw::LocalFrame(mesh.precise_vertices).origin();
    const bool needs_doubles = dot(origin, origin) != 0;
    return std::tuple(needs_doubles ? bytes_of(mesh.precise_vertices) : bytes_of(mesh.vertices),
                      needs_doubles, bytes_of(mesh.triangles));
  });
  module.def("local_origin", [](const nb::bytes& doubles) {
    std::vector<aw::Vec3<double>> points(doubles.size() / sizeof(aw::Vec3<double>));
    std::ranges::copy_n(doubles.c_str(), std::span(points).size_bytes(),
                        reinterpret_cast<char*>(points.data()));
    return std::bit_cast<std::array<double, 3>>(aw::LocalFrame(points).origin());
  });
}

/// The width and the height; then fx, fy, cx, cy and the skew, the rotation's rows, and the translation.
using FlatCamera = std::tuple<std::size_t, std::size_t, std::array<double, 17>>;
using Sighting = std::pair<std::array<double, 3>, std::vector<std::uint32_t>>;

aw::Camera camera_of(const FlatCamera& flat) {
  const auto& [width, height, n] = flat;
  return {width,
          height,
          n[0],
          n[1],
          n[2],
          n[3],
          n[4],
          {{{n[5], n[6], n[7]}, {n[8], n[9], n[10]}, {n[11], n[12], n[13]}}},
          {n[14], n[15], n[16]}};
}

FlatCamera flatten(const aw::Camera& camera) {
  std::array<double, 17> numbers{camera.fx, camera.fy, camera.cx, camera.cy, camera.skew};
  double* next = &numbers[5];
  const std::tuple pose(camera.rotation, camera.translation);
  for_each_scalar(pose, [&](double number) { *next++ = number; });
  return {camera.width, camera.height, numbers};
}

void bind_stereo(nb::module_& module) {
  using Photos = std::vector<aw::Photo>;
  nb::class_<aw::DepthMap>(module, "DepthMap")
      .def(nb::init<>())
      .def("__init__", [](aw::DepthMap* map, const RawView& depths, const RawView& normals) {
        new (map) aw::DepthMap{aw::View<float>(depths), rows<Point>(normals)};
      });
  nb::class_<aw::Photo>(module, "Photo")
      .def("__init__",
           [](aw::Photo* photo, const FlatCamera& camera, const RawView& pixels, const aw::DepthMap& map) {
             new (photo) aw::Photo{camera_of(camera), rows<aw::Rgb>(pixels), map};
           });
  nb::enum_<aw::StereoQuality>(module, "Quality")
      .value("fast", aw::StereoQuality::fast)
      .value("balanced", aw::StereoQuality::balanced)
      .value("best", aw::StereoQuality::best);
  using HostImage = nb::ndarray<const std::uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;
  nb::class_<aw::Thumbnail>(module, "Thumbnail")
      .def("__init__", [](aw::Thumbnail* small, const HostImage& image) {
        const std::span pixels(reinterpret_cast<const aw::Rgb*>(image.data()), image.size() / 3);
        new (small) aw::Thumbnail(aw::thumbnail_of(image.shape(1), image.shape(0), pixels));
      });
  module.def(
      "plan_stereo",
      [](const std::vector<FlatCamera>& flat, const std::vector<Sighting>& sightings, std::size_t max_sources,
         const std::vector<aw::Thumbnail>& thumbnails) {
        std::vector<aw::Camera> cameras;
        std::ranges::transform(flat, std::back_inserter(cameras), camera_of);
        std::vector<aw::SparsePoint> points;
        for (const auto& [position, seen_by] : sightings)
          points.push_back({std::bit_cast<aw::Vec3<double>>(position), seen_by});
        std::vector<std::tuple<std::vector<std::uint32_t>, double, double>> plans;
        for (const aw::StereoPlan& plan : aw::plan_stereo(cameras, points, {max_sources, thumbnails}))
          plans.emplace_back(plan.sources, plan.range.nearest, plan.range.farthest);
        return plans;
      },
      nb::call_guard<WithoutGil>());
  module.def("find_depth",
             queued(+[](Stream& stream, bool refine, const aw::Photo& reference, const Photos& sources,
                        double nearest, double farthest, const aw::DepthMap& out, aw::StereoQuality quality,
                        std::uint64_t seed, float min_contrast) {
               (refine ? aw::refine_depth : aw::estimate_depth)(
                   stream, reference, sources, {nearest, farthest}, out, {quality, seed, min_contrast});
             }));
  module.def("cloud_origin", [](const aw::Photo& reference, const Photos& sources) {
    return std::bit_cast<std::array<double, 3>>(aw::cloud_origin(reference, sources));
  });
  module.def(
      "fuse_depth",
      queued(+[](Stream& stream, const aw::Photo& reference, const Photos& sources, const RawView& points,
                 std::size_t fused_sources, std::optional<unsigned> min_views, std::array<double, 3> origin) {
        const aw::FusionOptions options{.fused_sources = fused_sources,
                                        .min_views = min_views,
                                        .origin = std::bit_cast<aw::Vec3<double>>(origin)};
        return RawView(
            aw::fuse_depth(stream, reference, sources, rows<aw::CloudPoint>(points), options).raw());
      }),
      "queue"_a, "reference"_a, "sources"_a, "points"_a, "fused_sources"_a, "min_views"_a.none(), "origin"_a);
  module.def("estimate_disparity",
             queued(+[](Stream& stream, const RawView& left, const RawView& right, std::optional<double> most,
                        const RawView& out, aw::StereoQuality quality, std::uint64_t seed, bool check_pair) {
               aw::estimate_disparity(stream, rows<aw::Rgb>(left), rows<aw::Rgb>(right), most,
                                      aw::View<float>(out),
                                      {.quality = quality, .seed = seed, .check_pair = check_pair});
             }),
             "queue"_a, "left"_a, "right"_a, "most"_a.none(), "out"_a, "quality"_a, "seed"_a, "check_pair"_a);

  module.def(
      "read_images",
      [](const std::vector<Path>& paths, bool upright, std::optional<unsigned> bits) {
        std::vector<std::tuple<std::size_t, std::size_t, nb::bytearray>> flat;
        for (const aw::io::Image& image :
             without_gil([&] { return aw::io::read_images(paths, {upright, bits}); }))
          flat.emplace_back(image.height, image.width, bytes_of(image.pixels));
        return flat;
      },
      "paths"_a, "upright"_a, "bits"_a.none());
  module.def("read_photo_set", [](const Path& folder) {
    const aw::io::PhotoSet set = without_gil([&] { return aw::io::read_photo_set(folder); });
    std::pair<std::vector<std::pair<nb::bytearray, FlatCamera>>, std::vector<Sighting>> flat;
    for (const aw::io::PhotoFile& photo : set.photos)
      flat.first.emplace_back(bytes_of(without_gil([&] { return photo.read(); }).pixels),
                              flatten(photo.camera));
    for (const aw::SparsePoint& point : set.points)
      flat.second.emplace_back(std::bit_cast<std::array<double, 3>>(point.position), point.seen_by);
    return flat;
  });
}

}  // namespace

void bind_geometry(nb::module_& module) {
  bind_trees(module);
  bind_stereo(module);
}

}  // namespace binding
