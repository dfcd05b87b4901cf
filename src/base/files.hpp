#pragma once

#include <filesystem>
#include <string>

namespace anywarp {

/// Both throw `ErrorCode::io` with the path and the cause. A file may have up to 256 MiB.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view text);

/// For the library's own files. Makes the folder, and writes the file as a whole or not at all.
void replace_stored_file(const std::filesystem::path& path, std::string_view text);

}  // namespace anywarp
