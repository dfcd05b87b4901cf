#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

// Link anywarp::io. Failures throw `ErrorCode::io` with the path and the cause.

namespace anywarp::io {

/// Rows from the top, of red, green and blue.
struct Image {
  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<std::array<std::uint8_t, 3>> pixels{};

  /// Each new pixel is the mean over the area that it covers.
  Image resized(std::size_t new_width, std::size_t new_height) const;
};

struct ImageOptions {
  /// Whether the image is turned and mirrored as its Exif or TIFF orientation says. COLMAP's cameras are for
  /// the rows as they are stored.
  bool upright = true;
  /// How many low bits of a 16-bit file's samples are in use, from 8 to 16. The default is the least of 8,
  /// 10, 12, 14 and 16 that holds the brightest sample.
  std::optional<unsigned> bits{};
};

/// Reads JPEG, PNG, TIFF, or binary PPM or PGM, of up to 16,384 pixels a side, whatever its name. What is
/// transparent becomes black. Of a TIFF file it reads the first page.
Image read_image(const std::filesystem::path& path, const ImageOptions& options = {});

/// Reads images that belong together, such as a pair. Those with 16-bit samples are all scaled alike.
std::vector<Image> read_images(std::span<const std::filesystem::path> paths, ImageOptions options = {});

/// `pixels` has rows from the top, of 1, 3 or 4 bytes a pixel: grey, RGB or RGBA. They take up to 1 GiB.
/// As with `write_npy`, a failure leaves an existing file as it was.
void write_png(const std::filesystem::path& path, std::size_t width, std::size_t height,
               std::span<const std::uint8_t> pixels);

}  // namespace anywarp::io
