#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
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

/// Reads JPEG, PNG, or binary PPM or PGM, of up to 16,384 pixels a side, whatever its name. What is
/// transparent becomes black, and an orientation in its Exif data is passed over, as COLMAP does.
Image read_image(const std::filesystem::path& path);

/// `pixels` has rows from the top, of 1, 3 or 4 bytes a pixel: grey, RGB or RGBA. They take up to 1 GiB.
/// As with `write_npy`, a failure leaves an existing file as it was.
void write_png(const std::filesystem::path& path, std::size_t width, std::size_t height,
               std::span<const std::uint8_t> pixels);

}  // namespace anywarp::io
