#pragma once

#include <cstdio>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace anywarp::io {

/// Throws `ErrorCode::io` with "path: cause".
[[noreturn]] void fail_on(const std::filesystem::path& path, std::string_view cause);

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

/// A file or a pipe, read from its start.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Reads less than was asked only at the end.
  std::size_t read(std::span<std::byte> bytes);
  /// The bytes left, unless it is a pipe.
  std::optional<std::size_t> remaining() const;
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::unique_ptr<std::FILE, CloseFile> file_;
};

/// All its bytes, which may be up to 2 GiB.
std::string read_whole(const std::filesystem::path& path);
/// Likewise, for a file that is or starts as text. It drops UTF-8's byte order mark, and refuses UTF-16.
std::string read_text(const std::filesystem::path& path);

/// Replaces a file as a whole or not at all. A link keeps pointing at it, and it keeps its permissions.
/// A device or a pipe is written directly.
void replace_file(const std::filesystem::path& path, std::initializer_list<std::span<const std::byte>> parts);

}  // namespace anywarp::io
