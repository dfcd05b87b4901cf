// The decoders of JPEG, PNG, PPM and PGM.

#include <fmt/core.h>
#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <sstream>

#include "io/file.hpp"
#include "io/image_file.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

Image blank_image(const fs::path& path, std::size_t width, std::size_t height) {
  require_image_size(path, width, height);
  return {width, height, decltype(Image::pixels)(width * height)};
}

std::uint32_t big_endian_number(std::string_view bytes) {
  std::uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

/// libpng's simplified reader applies the file's gamma, so raw samples need its full interface.
class PngReader {
 public:
  PngReader(fs::path path, std::string_view bytes) : path_(std::move(path)), rest_(bytes) {
    png_set_read_fn(png, this, read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png, &info, nullptr); }

  /// An error jumps out of `calls`, so it must hold nothing with a destructor.
  template <class Calls>
  void run(Calls calls) {
    // NOLINTNEXTLINE(cert-err52-cpp): libpng reports errors in no other way.
    if (setjmp(png_jmpbuf(png)) != 0) fail_on(path_, "cannot read it as PNG: " + cause_);
    calls();
  }

  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](auto...) {});
  png_infop info = png_create_info_struct(png);

 private:
  static void on_error(png_structp reader, const char* cause) {
    static_cast<PngReader*>(png_get_error_ptr(reader))->cause_ = cause;
    png_longjmp(reader, 1);
  }

  static void read(png_structp reader, png_bytep data, std::size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(reader))->rest_;
    if (count > rest.size()) png_error(reader, "the file is cut short");
    rest.remove_prefix(rest.copy(reinterpret_cast<char*>(data), count));
  }

  fs::path path_;
  std::string_view rest_;
  std::string cause_;
};

}  // namespace

void require_image_size(const fs::path& path, std::size_t width, std::size_t height) {
  constexpr std::size_t longest_side = 16384;
  if (width - 1 >= longest_side || height - 1 >= longest_side)
    fail_on(path,
            fmt::format("expected 1 to {} pixels a side, but it has {} x {}", longest_side, width, height));
}

Image decode_jpeg(const fs::path& path, std::string_view bytes) {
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
  Image image = blank_image(path, width, height);
  require(tjDecompress2(decoder.get(), data, bytes.size(), image.pixels[0].data(), width, 0, height, TJPF_RGB,
                        TJFLAG_LIMITSCANS));
  return image;
}

std::string_view jpeg_exif(std::string_view bytes) {
  // libexif's own search ends at a comment or a table. Each segment has a marker, a length and its contents.
  constexpr char app1 = '\xE1';
  constexpr char start_of_scan = '\xDA';
  for (std::size_t at = 2;
       (at = bytes.find_first_not_of('\xFF', bytes.find('\xFF', at))) < bytes.size() - 3;) {
    if (bytes[at] == start_of_scan) break;
    const std::size_t length = big_endian_number(bytes.substr(at + 1, 2));
    const std::string_view contents = bytes.substr(at + 3, length - 2);
    if (bytes[at] == app1 && contents.starts_with(exif_header)) return contents;
    at += 1 + length;
  }
  return {};
}

Image decode_png(const fs::path& path, std::string_view bytes) {
  png_image png{};
  png.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, void (*)(png_imagep)> frees(&png, png_image_free);
  const auto require = [&](int succeeded) {
    if (succeeded == 0) fail_on(path, fmt::format("cannot read it as PNG: {}", png.message));
  };
  require(png_image_begin_read_from_memory(&png, bytes.data(), bytes.size()));
  png.format = PNG_FORMAT_RGB;
  png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Image image = blank_image(path, png.width, png.height);
  require(png_image_finish_read(&png, nullptr, image.pixels.data(), 0, nullptr));
  return image;
}

Raster decode_deep_png(const fs::path& path, std::string_view bytes) {
  PngReader reader(path, bytes);
  reader.run([&] {
    png_read_info(reader.png, reader.info);
    png_set_expand_16(reader.png);
    png_set_swap(reader.png);
    png_set_interlace_handling(reader.png);
    png_read_update_info(reader.png, reader.info);
  });
  Raster raster{png_get_image_width(reader.png, reader.info), png_get_image_height(reader.png, reader.info),
                png_get_channels(reader.png, reader.info), 65535};
  require_image_size(path, raster.width, raster.height);
  raster.samples.resize(raster.width * raster.height * raster.channels);
  std::vector<png_bytep> rows(raster.height);
  for (std::size_t y = 0; y < raster.height; ++y)
    rows[y] = reinterpret_cast<png_bytep>(&raster.samples[y * raster.width * raster.channels]);
  reader.run([&] { png_read_image(reader.png, rows.data()); });
  return raster;
}

std::string_view png_chunk(std::string_view bytes, std::string_view type) {
  // After the signature, each has a length, a type, its contents and a checksum.
  for (std::size_t at = 8; at + 8 <= bytes.size();) {
    const std::size_t length = big_endian_number(bytes.substr(at, 4));
    if (bytes.substr(at + 4, 4) == type) return bytes.substr(at + 8, length);
    at += length + 12;
  }
  return {};
}

Raster decode_netpbm(const fs::path& path, std::string_view bytes) {
  std::istringstream header(std::string(bytes.substr(2, 1 << 16)));
  std::array<std::size_t, 3> numbers{};
  for (std::size_t& number : numbers) {
    while ((header >> std::ws).peek() == '#') header.ignore(1 << 16, '\n');
    header >> number;
  }
  const auto [width, height, most] = numbers;
  if (!header.good() || most - 1 >= 65535) fail_on(path, "cannot read its header");
  require_image_size(path, width, height);
  Raster raster{width, height, bytes[1] == '6' ? 3U : 1U, static_cast<unsigned>(most)};
  const std::size_t count = width * height * raster.channels;
  const std::size_t sample_bytes = most > 255 ? 2 : 1;
  const std::string_view data = bytes.substr(static_cast<std::size_t>(header.tellg()) + 3);
  if (data.size() / sample_bytes < count) fail_on(path, "the file is cut short");
  raster.samples.resize(count);
  for (std::size_t i = 0; i < count; ++i)
    raster.samples[i] = big_endian_number(data.substr(i * sample_bytes, sample_bytes));
  return raster;
}

}  // namespace anywarp::io
