// A lidar in a room, written as one kernel that searches a tree.

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <cstdio>
#include <numbers>

namespace aw = anywarp;

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  // Four walls, 4 by 6 metres. `aw::io::read_mesh` gives the same two arrays from a file.
  const std::vector<aw::Vec3<float>> corners{{0, 0, 0}, {4, 0, 0}, {4, 6, 0}, {0, 6, 0},
                                             {0, 0, 3}, {4, 0, 3}, {4, 6, 3}, {0, 6, 3}};
  std::vector<aw::Triangle> triangles;
  for (std::uint32_t i = 0; i < 4; ++i) {
    const std::uint32_t next = (i + 1) % 4;
    triangles.insert(triangles.end(), {{i, next, next + 4}, {i, next + 4, i + 4}});
  }
  const aw::Bvh room{stream, aw::upload(stream, corners), aw::upload(stream, triangles)};

  const aw::Kernel sweep{
      {.block = 128}, [](aw::InBvh walls, aw::Value<float> x, aw::Value<float> y, aw::Out<float> ranges) {
        const auto beam = aw::global_id();
        aw::when(beam < ranges.size(), [&] {
          const auto angle = aw::cast<float>(beam) * 2 * std::numbers::pi / ranges.size();
          ranges[beam] =
              walls.closest_hit({{x, y, 1}, {cos(angle), sin(angle), 0}}, {.max_distance = 30}).distance;
        });
      }};
  const aw::Array<float> ranges{stream, 3600};
  sweep(stream, {.threads = ranges.size()}, room, 1.5F, 2.0F, ranges);

  // The ranges give the floor's area, as a fan of thin sectors.
  const float area = aw::dot(stream, ranges, ranges).read(stream) * std::numbers::pi_v<float> / 3600;
  const float nearest = aw::reduce(stream, ranges, aw::minimum).read(stream);
  std::printf("The nearest wall is %.2f m away, and the room has %.2f square metres.\n", nearest, area);
  return std::abs(area - 24) < 0.01F && std::abs(nearest - 1.5F) < 1e-4F ? 0 : 1;
}
