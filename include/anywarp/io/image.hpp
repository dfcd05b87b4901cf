#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

// Link anywarp::io. Failures throw `ErrorCode::io` with the path and the cause.

namespace anywarp::io {

/// `pixels` has rows from the top, of 1, 3 or 4 bytes a pixel: grey, RGB or RGBA. They take up to 1 GiB.
/// As with `write_npy`, a failure leaves an existing file as it was.
void write_png(const std::filesystem::path& path, std::size_t width, std::size_t height,
               std::span<const std::uint8_t> pixels);

}  // namespace anywarp::io
