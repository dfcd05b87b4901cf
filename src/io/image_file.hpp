#pragma once

#include <string>

#include "anywarp/io/image.hpp"

// What the decoders of images share.

namespace anywarp::io {

/// Samples as a file has them, in rows from the top.
struct Raster {
  std::size_t width = 0;
  std::size_t height = 0;
  /// Grey, grey and alpha, RGB, or RGB and alpha.
  std::size_t channels = 0;
  /// The largest sample that the file allows.
  unsigned most = 0;
  std::vector<std::uint16_t> samples{};
  /// Whether zero is white.
  bool is_negative = false;
};

inline constexpr std::string_view exif_header("Exif\0\0", 6);

/// Throws unless an image may have this size.
void require_image_size(const std::filesystem::path& path, std::size_t width, std::size_t height);

Image decode_jpeg(const std::filesystem::path& path, std::string_view bytes);
/// The contents of its Exif segment, or nothing.
std::string_view jpeg_exif(std::string_view bytes);

Raster decode_netpbm(const std::filesystem::path& path, std::string_view bytes);

/// It follows the file's gamma, and takes 16-bit samples to use all their bits.
Image decode_png(const std::filesystem::path& path, std::string_view bytes);
/// For a file with 16-bit samples.
Raster decode_deep_png(const std::filesystem::path& path, std::string_view bytes);
/// The contents of the first chunk of this type, or nothing.
std::string_view png_chunk(std::string_view bytes, std::string_view type);

struct TiffTags {
  unsigned sample_bits;
  unsigned orientation;
};
TiffTags read_tiff_tags(const std::filesystem::path& path, std::string_view bytes);
Raster decode_tiff(const std::filesystem::path& path, std::string_view bytes);

/// A file of any of these formats. It is read once, so it may be a pipe.
class ImageFile {
 public:
  explicit ImageFile(std::filesystem::path path);

  /// The default of `ImageOptions::bits` for this file alone. It is 8 unless the file has 16-bit samples.
  unsigned bits_in_use();
  Image decode(const ImageOptions& options);

 private:
  enum class Format : std::uint8_t { unknown, jpeg, png, netpbm, tiff };

  bool has_16_bits();
  const Raster& raster();
  /// As Exif numbers it, from 1 to 8.
  unsigned orientation() const;

  std::filesystem::path path_;
  std::string bytes_;
  Format format_ = Format::unknown;
  std::optional<Raster> raster_;
};

}  // namespace anywarp::io
