#pragma once

#include <filesystem>
#include <string_view>

// Link anywarp::io. Failures throw `ErrorCode::io` with the path and the cause.

namespace anywarp::io {

/// Replaces a file as a whole or not at all, as the other writers here do. A device or a pipe is written
/// directly.
void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace anywarp::io
