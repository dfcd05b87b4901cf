#include "base/files.hpp"

#include <cstring>
#include <fstream>
#include <random>

#include "base/fail.hpp"
#include "base/folders.hpp"

namespace anywarp {

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) fail(ErrorCode::io, "cannot read {}: {}", path.string(), error.message());
  if (bytes > 256 << 20) fail(ErrorCode::io, "cannot read {}: it is larger than 256 MiB", path.string());
  std::string text(bytes, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text)))
    fail(ErrorCode::io, "cannot read {}: {}", path.string(), std::strerror(errno));
  return text;
}

void write_file(const std::filesystem::path& path, std::string_view text) {
  if (!(std::ofstream(path, std::ios::binary) << text << std::flush))
    fail(ErrorCode::io, "cannot write {}: {}", path.string(), std::strerror(errno));
}

void replace_stored_file(const std::filesystem::path& path, std::string_view text) {
  namespace fs = std::filesystem;
  // Passing a limit on the size of files would end the process.
  if (const auto reason = why_unusable(path.parent_path(), {.bytes = text.size()}))
    fail(ErrorCode::io, "{}: cannot write: {}", path.string(), *reason);
  // With the same extension, so that a cache evicts what a killed process leaves.
  const fs::path temporary = fs::path(path).replace_extension(
      fmt::format("{:08x}{}", std::random_device()(), path.extension().string()));
  std::error_code error;
  fs::create_directories(path.parent_path(), error);
  if (!error && !(std::ofstream(temporary, std::ios::binary) << text << std::flush))
    error.assign(errno, std::generic_category());
  if (!error) fs::rename(temporary, path, error);
  std::error_code gone;
  fs::remove(temporary, gone);
  if (error) fail(ErrorCode::io, "{}: cannot write: {}", path.string(), error.message());
}

}  // namespace anywarp
