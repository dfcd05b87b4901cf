#include <fmt/core.h>
#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <sstream>

#include "anywarp/io/image.hpp"
#include "io/file.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

Image blank(const fs::path& path, std::size_t width, std::size_t height) {
  constexpr std::size_t longest_side = 16384;
  if (width - 1 >= longest_side || height - 1 >= longest_side)
    fail_on(path,
            fmt::format("expected 1 to {} pixels a side, but it has {} x {}", longest_side, width, height));
  return {width, height, decltype(Image::pixels)(width * height)};
}

Image decode_jpeg(const fs::path& path, const std::string& bytes) {
  const std::unique_ptr<void, int (*)(tjhandle)> decoder(tjInitDecompress(), tjDestroy);
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  const auto require = [&](int status) {
    // Cameras leave spare bytes between segments, which do no harm.
    const std::string_view cause = status != 0 ? tjGetErrorStr2(decoder.get()) : "";
    if (status != 0 && (tjGetErrorCode(decoder.get()) == TJERR_FATAL ||
                        cause.find("extraneous bytes") == std::string_view::npos))
      fail_on(path, fmt::format("cannot read it as JPEG: {}", cause));
  };
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
  require(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &sampling, &colours));
  Image image = blank(path, width, height);
  require(tjDecompress2(decoder.get(), data, bytes.size(), image.pixels[0].data(), width, 0, height, TJPF_RGB,
                        TJFLAG_LIMITSCANS));
  return image;
}

Image decode_png(const fs::path& path, const std::string& bytes) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_imagep)> frees(&png, png_image_free);
  const auto require = [&](int succeeded) {
    if (succeeded == 0) fail_on(path, fmt::format("cannot read it as PNG: {}", png.message));
  };
  require(png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()));
  png.format = PNG_FORMAT_RGB;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Image image = blank(path, png.width, png.height);
  require(png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr));
  return image;
}

Image decode_netpbm(const fs::path& path, const std::string& bytes) {
  std::istringstream header(bytes.substr(2, 1 << 16));
  std::array<std::size_t, 3> numbers{};
  for (std::size_t& number : numbers) {
    while ((header >> std::ws).peek() == '#') header.ignore(1 << 16, '\n');
    header >> number;
  }
  const auto [width, height, most] = numbers;
  if (!header.good() || most - 1 >= 65535) fail_on(path, "cannot read its header");
  const std::size_t channels = bytes[1] == '6' ? 3 : 1;
  const std::size_t sample_bytes = most > 255 ? 2 : 1;
  const std::string_view data = std::string_view(bytes).substr(static_cast<std::size_t>(header.tellg()) + 3);
  if (width != 0 && data.size() / channels / sample_bytes / width < height)
    fail_on(path, "the file is cut short");
  Image image = blank(path, width, height);
  for (std::size_t i = 0; i < 3 * width * height; ++i) {
    std::size_t sample = 0;
    for (const unsigned char byte : data.substr((channels == 3 ? i : i / 3) * sample_bytes, sample_bytes))
      sample = sample << 8 | byte;
    image.pixels[i / 3][i % 3] = (std::min(sample, most) * 255 + most / 2) / most;
  }
  return image;
}

}  // namespace

Image read_image(const fs::path& path) {
  const std::string bytes = read_whole(path);
  if (bytes.starts_with("\xFF\xD8")) return decode_jpeg(path, bytes);
  if (bytes.starts_with("\x89PNG")) return decode_png(path, bytes);
  if (bytes.starts_with("P5") || bytes.starts_with("P6")) return decode_netpbm(path, bytes);
  fail_on(path, bytes.empty() ? "it is empty" : "it is no JPEG, PNG, or binary PPM or PGM image");
}

}  // namespace anywarp::io
