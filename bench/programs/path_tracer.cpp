// A path tracer for matt hills under a bright sky. Building the trees is not timed.

#include <numbers>

#include "plain_bvh.hpp"

namespace programs {
namespace {

using Point = aw::Vec3<float>;

constexpr int samples = 2;
constexpr int most_rays = 4;
constexpr std::uint64_t seed = 7;
constexpr Point eye{0, -1.1F, 0.6F};
constexpr Point albedo{0.7F, 0.6F, 0.4F};

// The next few serve both the kernel and the plain loop.

template <class T>
aw::Vec3<T> normalised(const aw::Vec3<T>& v) {
  using std::sqrt;
  return v * (1 / sqrt(dot(v, v)));
}

/// `u` and `v` run from 0 to 1 over the picture.
template <class T>
aw::Vec3<T> view_direction(const T& u, const T& v) {
  return normalised(aw::Vec3<T>{1.2F * (u - 0.5F), 1.0F, -0.9F * v});
}

template <class T>
aw::Vec3<T> sky(const aw::Vec3<T>& direction) {
  return {0.9F - 0.4F * direction.z, 0.9F - 0.2F * direction.z, 1.0F};
}

/// A normal plus a point on the unit sphere is distributed as light from a matt surface.
template <class T>
aw::Vec3<T> scattered(const aw::Vec3<T>& normal, const T& u, const T& v) {
  using std::cos, std::sin, std::sqrt;
  const T z = 2 * u - 1;
  const T across = sqrt(1 - z * z);
  const T angle = 2 * std::numbers::pi_v<float> * v;
  return normalised(normal + aw::Vec3<T>{across * cos(angle), across * sin(angle), z});
}

template <class A, class B>
auto filtered(const aw::Vec3<A>& light, const aw::Vec3<B>& colour) {
  return aw::Vec3{light.x * colour.x, light.y * colour.y, light.z * colour.z};
}

void trace(aw::InBvh scene, aw::In<Point> normals, aw::Out<Point> image, aw::Value<int> width,
           aw::Value<int> height) {
  using Vector = aw::Element<Point>;
  using Variable = aw::Vec3<aw::Var<float>>;
  const auto set = [](Variable& target, const Vector& v) {
    std::tie(target.x, target.y, target.z) = std::tie(v.x, v.y, v.z);
  };

  const aw::Value<int> x = aw::global_id(aw::Axis::x);
  const aw::Value<int> y = aw::global_id(aw::Axis::y);
  aw::Random random{seed, y * width + x};
  Variable light{};
  aw::for_range(0, samples, [&](auto) {
    const auto [dx, dy] = random.uniform<float, 2>();
    const Vector view = view_direction((x + dx) / width, (y + dy) / height);
    Variable origin{eye.x, eye.y, eye.z};
    Variable direction{view.x, view.y, view.z};
    Variable weight{1, 1, 1};
    aw::for_range(0, most_rays, [&](auto) {
      const aw::Ray<aw::Value<float>> ray{{origin.x, origin.y, origin.z},
                                          {direction.x, direction.y, direction.z}};
      const auto hit = scene.closest_hit(ray);
      aw::when(hit.primitive < 0, [&] {
        light += filtered(sky(ray.direction), weight);
        aw::break_loop();
      });
      const Vector face = normals[hit.primitive];
      const Vector normal = face * select(dot(face, ray.direction) < 0, 1.0F, -1.0F);
      const auto [u, v] = random.uniform<float, 2>();
      set(origin, ray.origin + hit.distance * ray.direction + 1e-4F * normal);
      set(direction, scattered(normal, u, v));
      set(weight, filtered(weight, albedo));
    });
  });
  image.store(y * width + x, light * (1.0F / samples));
}

/// Gives the numbers that `aw::Random` does.
class PlainRandom {
 public:
  explicit PlainRandom(std::uint32_t sequence) : sequence_(sequence) {}

  std::array<float, 2> uniform() {
    std::array<std::uint32_t, 4> bits{position_++, 0, sequence_, 0};
    std::array<std::uint32_t, 2> key{seed, 0};
    for (int round = 0; round < 10; ++round) {
      const std::uint64_t a = std::uint64_t{0xD2511F53} * bits[0];
      const std::uint64_t b = std::uint64_t{0xCD9E8D57} * bits[2];
      bits = {static_cast<std::uint32_t>(b >> 32) ^ bits[1] ^ key[0], static_cast<std::uint32_t>(b),
              static_cast<std::uint32_t>(a >> 32) ^ bits[3] ^ key[1], static_cast<std::uint32_t>(a)};
      key = {key[0] + 0x9E3779B9, key[1] + 0xBB67AE85};
    }
    return {static_cast<float>(bits[0] >> 8) * 0x1p-24F, static_cast<float>(bits[1] >> 8) * 0x1p-24F};
  }

 private:
  std::uint32_t sequence_;
  std::uint32_t position_ = 0;
};

Point trace_plain(const PlainBvh& scene, const Point* normals, int x, int y, int width, int height) {
  PlainRandom random(y * width + x);
  Point light{};
  for (int sample = 0; sample < samples; ++sample) {
    const auto [dx, dy] = random.uniform();
    aw::Ray<float> ray{eye, view_direction((x + dx) / width, (y + dy) / height)};
    Point weight{1, 1, 1};
    for (int rays = 0; rays < most_rays; ++rays) {
      const aw::Hit<float> hit = scene.closest_hit(ray);
      if (hit.primitive < 0) {
        light += filtered(sky(ray.direction), weight);
        break;
      }
      const Point face = normals[hit.primitive];
      const Point normal = face * (dot(face, ray.direction) < 0 ? 1.0F : -1.0F);
      const auto [u, v] = random.uniform();
      ray = {ray.origin + hit.distance * ray.direction + 1e-4F * normal, scattered(normal, u, v)};
      weight = filtered(weight, albedo);
    }
  }
  return light * (1.0F / samples);
}

struct Hills {
  explicit Hills(std::uint32_t side) {
    for (std::uint32_t row = 0; row <= side; ++row) {
      for (std::uint32_t column = 0; column <= side; ++column) {
        const float x = 3.0F * column / side - 1.5F;
        const float y = 3.0F * row / side - 1.0F;
        vertices.push_back(
            {x, y, 0.25F * std::sin(7 * x) * std::cos(6 * y) + 0.04F * std::sin(31 * x + 23 * y)});
        if (row == side || column == side) continue;
        const std::uint32_t at = row * (side + 1) + column;
        triangles.insert(triangles.end(), {{at, at + 1, at + side + 2}, {at, at + side + 2, at + side + 1}});
      }
    }
    for (const auto& [a, b, c] : triangles) {
      normals.push_back(normalised(cross(vertices[b] - vertices[a], vertices[c] - vertices[a])));
    }
  }

  std::vector<Point> vertices, normals;
  std::vector<aw::Triangle> triangles;
};

class PathTracer final : public Program {
 public:
  PathTracer(aw::Stream& stream, double scale)
      : width_(scaled_side(240, scale)),
        height_(scaled_side(180, scale)),
        hills_(scaled_side(160, scale)),
        plain_scene_(hills_.vertices, hills_.triangles),
        plain_image_(width_ * height_),
        scene_(stream, aw::upload(stream, hills_.vertices), aw::upload(stream, hills_.triangles)),
        normals_(aw::upload(stream, hills_.normals)),
        image_(stream, plain_image_.size()) {}

  void run(aw::Stream& stream) override {
    trace_(stream, {.threads = {width_, height_}}, scene_, normals_, image_, width_, height_);
  }

  void run_plain() override {
    for (int y = 0; y < height_; ++y) {
      for (int x = 0; x < width_; ++x) {
        plain_image_[y * width_ + x] =
            trace_plain(plain_scene_, hills_.normals.data(), x, y, width_, height_);
      }
    }
  }

  /// A ray that meets an edge may take either triangle, and its path then goes elsewhere.
  bool agrees(aw::Stream& stream) const override {
    const auto far = [](Point a, Point b) { return !(dot(a - b, a - b) < 1e-6F); };
    return share_that_differ(aw::download(stream, image_), plain_image_, far) < 0.01;
  }

 private:
  int width_;
  int height_;
  Hills hills_;
  PlainBvh plain_scene_;
  std::vector<Point> plain_image_;
  aw::Bvh scene_;
  aw::Array<Point> normals_, image_;
  decltype(aw::Kernel{{}, trace}) trace_{{.block = {16, 8}, .name = "trace"}, trace};
};

}  // namespace

std::unique_ptr<Program> make_path_tracer(aw::Stream& stream, double scale) {
  return std::make_unique<PathTracer>(stream, scale);
}

}  // namespace programs
