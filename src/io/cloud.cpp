#include <fmt/core.h>

#include <cstring>

#include "anywarp/io/photos.hpp"
#include "io/file.hpp"

namespace anywarp::io {

void write_ply(const std::filesystem::path& path, std::span<const CloudPoint> points) {
  constexpr std::size_t point_bytes = offsetof(CloudPoint, colour) + sizeof(Rgb);
  std::string header =
      fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n", points.size());
  for (const char* property : {"float x", "float y", "float z", "float nx", "float ny", "float nz",
                               "uchar red", "uchar green", "uchar blue"})
    header += fmt::format("property {}\n", property);
  header += "end_header\n";
  std::vector<std::byte> body(points.size() * point_bytes);
  for (std::size_t i = 0; i < points.size(); ++i)
    std::memcpy(&body[i * point_bytes], &points[i], point_bytes);
  replace_file(path, {std::as_bytes(std::span(header)), body});
}

}  // namespace anywarp::io
