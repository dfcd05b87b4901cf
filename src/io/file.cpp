#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "anywarp/error.hpp"
#include "anywarp/io/file.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;
using OutputFile = std::unique_ptr<std::FILE, CloseFile>;

[[noreturn]] void fail_with_errno(const fs::path& path, std::string_view action) {
  fail_on(path, fmt::format("cannot {}: {}", action, std::generic_category().message(errno)));
}

void write_parts(std::FILE* file, const fs::path& path,
                 std::initializer_list<std::span<const std::byte>> parts) {
  for (const std::span<const std::byte> part : parts) {
    if (!part.empty() && std::fwrite(part.data(), 1, part.size(), file) != part.size())
      fail_with_errno(path, "write");
  }
  if (std::fflush(file) != 0) fail_with_errno(path, "write");
}

/// Where a chain of links ends, whether or not a file is there. One that stands for an open descriptor, as
/// /dev/stdout does, is not followed: the file behind it is the shell's to append to or to empty.
fs::path follow_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    if (fs::canonical(fs::absolute(path).parent_path()).string().starts_with("/proc/")) break;
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

}  // namespace

void fail_on(const fs::path& path, std::string_view cause) {
  throw Error(ErrorCode::io, fmt::format("{}: {}", path.string(), cause));
}

InputFile::InputFile(fs::path path) : path_(std::move(path)), file_(std::fopen(path_.c_str(), "rb")) {
  if (!file_) fail_with_errno(path_, "open");
}

std::size_t InputFile::read(std::span<std::byte> bytes) {
  const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), file_.get());
  if (std::ferror(file_.get()) != 0) fail_with_errno(path_, "read");
  return count;
}

std::optional<std::size_t> InputFile::remaining() const {
  std::error_code error;
  const std::size_t size = fs::file_size(path_, error);
  if (error) return std::nullopt;
  return size - std::min<std::size_t>(size, std::ftell(file_.get()));
}

std::string read_whole(const fs::path& path) {
  InputFile file(path);
  const auto refuse_past = [&](std::size_t size) {
    if (size > std::size_t{1} << 31) fail_on(path, "it is larger than 2 GiB");
  };
  refuse_past(file.remaining().value_or(0));
  std::string bytes;
  bytes.reserve(file.remaining().value_or(0) + 16);
  std::array<char, 1 << 16> piece{};
  while (const std::size_t count = file.read(std::as_writable_bytes(std::span(piece))))
    refuse_past(bytes.append(piece.data(), count).size());
  return bytes;
}

std::string read_text(const fs::path& path) {
  std::string bytes = read_whole(path);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    fail_on(path, "it is in UTF-16: save it as UTF-8");
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

void replace_file(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  const fs::path target = follow_links(path);
  std::error_code error;
  const fs::file_status existing = fs::symlink_status(target, error);
  if (fs::exists(existing) && !fs::is_regular_file(existing)) {
    const OutputFile file(std::fopen(path.c_str(), "ab"));
    if (!file) fail_with_errno(path, "write");
    return write_parts(file.get(), path, parts);
  }

  // Where the file system allows, the file has no name until it is whole, so even a signal leaves nothing
  // behind.
  const fs::path folder = fs::absolute(target).parent_path();
  const fs::path temporary = folder / fmt::format(".anywarp-{:08x}.tmp", std::random_device()());
  const int nameless = open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  const OutputFile file(nameless >= 0 ? fdopen(nameless, "wb") : std::fopen(temporary.c_str(), "wbx"));
  if (!file) fail_with_errno(path, "write");
  const auto give_name = [&] {
    return linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", nameless).c_str(), AT_FDCWD, temporary.c_str(),
                  AT_SYMLINK_FOLLOW);
  };
  try {
    if (fs::exists(existing)) fchmod(fileno(file.get()), static_cast<mode_t>(existing.permissions()));
    write_parts(file.get(), path, parts);
    // Some file systems report a full disk only here.
    if (fsync(fileno(file.get())) != 0 || (nameless >= 0 && give_name() != 0) ||
        std::rename(temporary.c_str(), target.c_str()) != 0)
      fail_with_errno(path, "write");
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

void write_file(const fs::path& path, std::string_view bytes) {
  replace_file(path, {std::as_bytes(std::span(bytes))});
}

}  // namespace anywarp::io
