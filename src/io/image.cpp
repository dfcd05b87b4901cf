#include "anywarp/io/image.hpp"

#include <fmt/core.h>
#include <png.h>

#include <vector>

#include "io/file.hpp"

namespace anywarp::io {

void write_png(const std::filesystem::path& path, std::size_t width, std::size_t height,
               std::span<const std::uint8_t> pixels) {
  constexpr std::size_t most_bytes = 1 << 30;
  const std::size_t channels = width == 0 || height == 0 ? 0 : pixels.size() / width / height;
  if (channels == 0 || channels == 2 || channels > 4 || channels * width * height != pixels.size() ||
      pixels.size() > most_bytes) {
    fail_on(path, fmt::format("expected 1, 3 or 4 bytes for each of {} x {} pixels, up to 1 GiB, but got {}",
                              width, height, pixels.size()));
  }
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = width;
  image.height = height;
  image.format = (channels > 1 ? PNG_FORMAT_FLAG_COLOR : 0) | (channels > 3 ? PNG_FORMAT_FLAG_ALPHA : 0);
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::vector<std::byte> bytes(size);
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0)
    fail_on(path, image.message);
  replace_file(path, {std::span(bytes).first(size)});
}

}  // namespace anywarp::io
