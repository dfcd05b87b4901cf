#include "io/file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <random>

#include "anywarp/error.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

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

void replace_file(const fs::path& path, std::initializer_list<std::span<const std::byte>> parts) {
  std::error_code error;
  const fs::file_status existing = fs::status(path, error);
  const bool direct = fs::exists(existing) && !fs::is_regular_file(existing);
  const fs::path target = fs::is_regular_file(existing) ? fs::canonical(path, error) : path;
  const fs::path temporary =
      target.parent_path() / fmt::format(".anywarp-{:08x}.tmp", std::random_device()());
  const std::unique_ptr<std::FILE, CloseFile> file(direct ? std::fopen(path.c_str(), "wb")
                                                          : std::fopen(temporary.c_str(), "wbx"));
  if (!file) fail_with_errno(path, "write");
  if (direct) return write_parts(file.get(), path, parts);
  try {
    if (fs::exists(existing)) fs::permissions(temporary, existing.permissions(), error);
    write_parts(file.get(), path, parts);
    // Some file systems report a full disk only here.
    if (fsync(fileno(file.get())) != 0 || std::rename(temporary.c_str(), target.c_str()) != 0)
      fail_with_errno(path, "write");
  } catch (...) {
    fs::remove(temporary, error);
    throw;
  }
}

}  // namespace anywarp::io
