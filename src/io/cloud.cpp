#include <fmt/core.h>

#include <algorithm>

#include "anywarp/io/photos.hpp"
#include "io/file.hpp"

namespace anywarp::io {

void write_ply_parts(const std::filesystem::path& path, std::span<const CloudPart> parts) {
  const bool has_doubles =
      std::ranges::any_of(parts, [](const CloudPart& part) { return dot(part.origin, part.origin) != 0; });
  std::size_t count = 0;
  for (const CloudPart& part : parts) count += part.points.size();
  std::string header = fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n", count);
  for (const char axis : {'x', 'y', 'z'})
    header += fmt::format("property {} {}\n", has_doubles ? "double" : "float", axis);
  for (const char* property : {"float nx", "float ny", "float nz", "uchar red", "uchar green", "uchar blue"})
    header += fmt::format("property {}\n", property);
  header += "end_header\n";

  const std::size_t position_bytes = has_doubles ? sizeof(Vec3<double>) : sizeof(Vec3<float>);
  std::vector<std::byte> body(count * (position_bytes + sizeof(Vec3<float>) + sizeof(Rgb)));
  auto next = body.begin();
  const auto append = [&](const auto& field) {
    next = std::ranges::copy(std::as_bytes(std::span(&field, 1)), next).out;
  };
  for (const CloudPart& part : parts) {
    for (const CloudPoint& point : part.points) {
      if (has_doubles) {
        append(part.origin + point.position);
      } else {
        append(point.position);
      }
      append(point.normal);
      append(point.colour);
    }
  }
  replace_file(path, {std::as_bytes(std::span(header)), body});
}

void write_ply(const std::filesystem::path& path, std::span<const CloudPoint> points) {
  write_ply_parts(path, std::array{CloudPart{points, {}}});
}

}  // namespace anywarp::io
