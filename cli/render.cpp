// `anywarp render`. It casts rays through the ops, which have native code on the CPU, and shades with
// kernels.

#include <fmt/core.h>

#include <anywarp/io/image.hpp>

#include "camera.hpp"
#include "commands.hpp"

namespace cli {
namespace {

using F = aw::Value<float>;
using Vector = aw::Vec3<F>;
using Ray = aw::Ray<float>;
using Hit = aw::Hit<float>;

const Point background{0.93F, 0.94F, 0.96F};

Vector traced(const Point& p) { return {p.x, p.y, p.z}; }

/// Runs `work(i)` for each element of a span.
template <class Span, class Work>
void for_each_of(const Span& span, Work work) {
  aw::when(aw::global_id() < span.size(), [&] { work(aw::global_id()); });
}

/// Sample 0 goes through the pixel's centre.
void aim(aw::In<Camera<float>> cameras, aw::Value<std::uint32_t> width, aw::Value<std::uint32_t> first_pixel,
         aw::Value<std::uint32_t> sample, aw::Out<Ray> rays) {
  for_each_of(rays, [&](auto i) {
    const auto pixel = first_pixel + aw::cast<std::uint32_t>(i);
    const auto [u, v] = aw::Random(sample, pixel).uniform<float, 2>();
    const Camera<F> camera = cameras[0];
    rays.store(i, {camera.eye, camera.corner + camera.right * (pixel % width + select(sample == 0, 0.5F, u)) +
                                   camera.down * (pixel / width + select(sample == 0, 0.5F, v))});
  });
}

/// Turns each ray into the normal at its hit, on the side that it came from. A miss becomes no ray at all.
void find_normals(aw::In<Point> vertices, aw::In<aw::Triangle> triangles, aw::In<Hit> hits,
                  aw::Out<Ray> rays) {
  for_each_of(rays, [&](auto i) {
    const auto hit = hits[i];
    const auto [first, second, third] = triangles[max(hit.primitive, 0)];
    const Vector a = vertices[first];
    const Vector ab = vertices[second] - a;
    const Vector ac = vertices[third] - a;
    const Vector normal = unit(cross(unit(ab), unit(ac)));
    const Vector facing = normal * select(dot(normal, rays.load(i).direction) > 0, -1.0F, 1.0F);
    const Vector point = a + ab * hit.u + ac * hit.v;
    const auto size = [](const Vector& v) { return abs(v.x) + abs(v.y) + abs(v.z); };
    rays.store(i, {point + facing * (1e-5F * (size(a) + size(ab) + size(ac))),
                   select(hit.primitive < 0, traced({}), facing)});
  });
}

/// A point on a sphere that touches the surface gives Lambert's distribution. A pixel's samples are a
/// Fibonacci lattice, shifted at random, which is far smoother than independent ones.
void scatter(aw::Value<std::uint32_t> first_pixel, F sample, F samples, aw::In<Ray> normals,
             aw::Out<Ray> rays) {
  for_each_of(rays, [&](auto i) {
    const auto [u, v] = aw::Random(0, first_pixel + i).uniform<float, 2>();
    const F z = 1 - 2 * (sample + u) / samples;
    const F radius = sqrt(1 - z * z);
    const F turns = v + sample * (std::numbers::phi - 1);
    const F angle = 2 * std::numbers::pi * (turns - floor(turns));
    const aw::Ray<F> normal = normals[i];
    const Vector direction =
        unit(normal.direction + Vector{radius * aw::fast::cos(angle), radius * aw::fast::sin(angle), z});
    rays.store(i, {normal.origin, direction * dot(normal.direction, normal.direction)});
  });
}

void count_steps(aw::InBvh bvh, aw::In<Ray> rays, aw::Out<float> counts) {
  for_each_of(rays, [&](auto i) {
    aw::Var<std::uint32_t> steps;
    bvh.closest_hit(rays[i], {.steps = &steps});
    counts[i] = steps;
  });
}

class Renderer {
 public:
  explicit Renderer(const MeshArguments& arguments) : arguments_(arguments), scene_(arguments) {
    const std::vector<Point> points = corners_of(scene_);
    const Camera<float> camera = place_camera(arguments, scene_.frame, points);
    camera_ = aw::upload(stream_, std::array{camera});
    light_ = unit(unit(camera.down) * -0.8F - unit(camera.right) * 0.4F -
                  unit(cross(camera.right * 1e3F, camera.down)) * 0.5F);
    const Point size = bounds_of(points).high - bounds_of(points).low;
    reach_ = std::hypot(size.x, size.y, size.z) / 5;
  }

  /// A band of rows at a time, which bounds the memory and the length of a launch.
  std::vector<std::uint8_t> draw() {
    constexpr std::size_t band_pixels = 1 << 18;
    const std::size_t band = std::max<std::size_t>(band_pixels / arguments_.width / 32, 1) * 32;
    const bool is_coloured = arguments_.mode == "ao" || arguments_.mode == "normals";
    std::vector<std::uint8_t> pixels;
    std::vector<float> values;
    for (std::size_t top = 0; top < arguments_.height; top += band) {
      shape_ = {std::min(band, arguments_.height - top), arguments_.width};
      first_pixel_ = top * arguments_.width;
      if (is_coloured) {
        for (const Point& colour : aw::download(stream_, arguments_.mode == "ao" ? occlusion() : normals()))
          append(pixels, colour);
      } else {
        std::ranges::copy(aw::download(stream_, arguments_.mode == "depth" ? depths() : steps()),
                          std::back_inserter(values));
      }
      show_progress(1);
    }
    return is_coloured ? pixels : colour_by_value(values);
  }

 private:
  static void append(std::vector<std::uint8_t>& pixels, const Point& colour) {
    for (const float part : {colour.x, colour.y, colour.z})
      pixels.push_back(std::lround(255 * std::fmin(std::fmax(part, 0), 1)));
  }

  void show_progress(double of_band) {
    const auto tenths = static_cast<int>(10 * (first_pixel_ + of_band * static_cast<double>(shape_.size())) /
                                         static_cast<double>(arguments_.width * arguments_.height));
    if (tenths == std::exchange(tenths_shown_, tenths)) return;
    stream_.sync();
    fmt::print(stderr, "rendering {}%\n", 10 * tenths);
  }

  aw::View<Ray> camera_rays(std::uint32_t sample) {
    static const aw::Kernel kernel{{.block = 128, .name = "aim"}, aim};
    const aw::View<Ray> rays = aw::Array<Ray>(stream_, shape_);
    kernel(stream_, {.threads = rays.size()}, camera_, arguments_.width, first_pixel_, sample, rays);
    return rays;
  }

  aw::View<Hit> hits_of(const aw::View<Ray>& rays) {
    const aw::View<Hit> hits = aw::Array<Hit>(stream_, shape_);
    aw::closest_hit(stream_, scene_.bvh, rays, hits);
    return hits;
  }

  aw::View<Ray> surface(std::uint32_t sample) {
    static const aw::Kernel kernel{{.block = 128, .name = "find_normals"}, find_normals};
    const aw::View<Ray> rays = camera_rays(sample);
    kernel(stream_, {.threads = rays.size()}, scene_.vertices, scene_.triangles, hits_of(rays), rays);
    return rays;
  }

  aw::View<Point> normals() {
    const aw::View<Point> colours = aw::Array<Point>(stream_, shape_);
    aw::transform(stream_, surface(0), colours, [](auto normal) {
      return select(dot(normal.direction, normal.direction) == 0, traced(background),
                    normal.direction * 0.5F + traced({0.5F, 0.5F, 0.5F}));
    });
    return colours;
  }

  /// The share of rays from a point that get away, with a little light from above the camera for shape.
  aw::View<Point> occlusion() {
    static const aw::Kernel kernel{{.block = 128, .name = "scatter"}, scatter};
    const aw::View<Point> colours = aw::Array<Point>(stream_, shape_);
    const aw::Array<Ray> rays(stream_, shape_);
    const aw::Array<std::uint8_t> blocked(stream_, shape_);
    aw::fill(stream_, colours, Point{});
    for (int sample = 0; sample < arguments_.samples; ++sample) {
      const aw::View<Ray> normals = surface(sample);
      kernel(stream_, {.threads = rays.size()}, first_pixel_, static_cast<float>(sample),
             static_cast<float>(arguments_.samples), normals, rays);
      aw::any_hit(stream_, scene_.bvh, rays, blocked, {.max_distance = reach_});
      aw::transform(stream_, normals, blocked, colours, colours, [&](auto normal, auto is_blocked, auto sum) {
        const Vector light{aw::arg(light_.x), aw::arg(light_.y), aw::arg(light_.z)};
        const F brightness = (0.62F + 0.3F * dot(normal.direction, light)) * select(is_blocked, 0.15F, 1.0F);
        const Vector colour = select(dot(normal.direction, normal.direction) == 0, traced(background),
                                     traced({1, 0.96F, 0.9F}) * brightness);
        return sum + colour * aw::arg(1.0F / static_cast<float>(arguments_.samples));
      });
      show_progress((sample + 0.5) / arguments_.samples);
    }
    return colours;
  }

  aw::View<float> depths() { return hits_of(camera_rays(0)).field(&Hit::distance); }

  aw::View<float> steps() {
    static const aw::Kernel kernel{{.block = 128, .name = "count_steps"}, count_steps};
    const aw::View<float> counts = aw::Array<float>(stream_, shape_);
    kernel(stream_, {.threads = counts.size()}, scene_.bvh, camera_rays(0), counts);
    return counts;
  }

  /// Depth runs from white to black, and cost from black through red and yellow to white.
  std::vector<std::uint8_t> colour_by_value(const std::vector<float>& values) const {
    const bool is_depth = arguments_.mode == "depth";
    float least = INFINITY;
    float most = 0;
    for (const float value : values) {
      if (std::isfinite(value))
        std::tie(least, most) = std::pair(std::min(least, value), std::max(most, value));
    }
    if (least <= most)
      fmt::print(stderr, "{} from {:.4g} to {:.4g}\n", is_depth ? "Depths are" : "Rays visit nodes, each",
                 least, most);
    std::vector<std::uint8_t> pixels;
    for (const float value : values) {
      const float share = most > least ? (value - least) / (most - least) : 0;
      const float grey = 1 - 0.85F * share;
      append(pixels, !std::isfinite(value) ? Point{}
                     : is_depth            ? Point{grey, grey, grey}
                                           : Point{3 * share, 3 * share - 1, 3 * share - 2});
    }
    return pixels;
  }

  const MeshArguments& arguments_;
  Scene scene_;
  aw::Stream& stream_ = scene_.stream;
  aw::Array<Camera<float>> camera_;
  Point light_{};
  /// Of occlusion.
  float reach_ = 0;
  /// Of the band.
  aw::Shape shape_;
  std::uint32_t first_pixel_ = 0;
  int tenths_shown_ = 0;
};

}  // namespace

void render(const MeshArguments& arguments) {
  require_writable(arguments.output);
  aw::io::write_png(arguments.output, arguments.width, arguments.height, Renderer(arguments).draw());
}

}  // namespace cli
