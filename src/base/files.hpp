#pragma once

#include <filesystem>
#include <string>

namespace anywarp {

/// Both throw `ErrorCode::io` with the path and the cause. A file may have up to 256 MiB.
std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view text);

/// Makes its folder, and writes it as a whole or not at all.
void replace_settings_file(const std::filesystem::path& path, std::string_view text);

}  // namespace anywarp
