#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>

#include "base/fail.hpp"
#include "base/folders.hpp"
#include "base/system.hpp"

namespace anywarp {
namespace {

/// Only an attempt finds a quota that is used up, or a file system that takes no files at all.
std::optional<std::string> why_no_file_fits(const std::filesystem::path& folder) {
  std::string name = folder / ".anywarp-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  if (file < 0) return std::strerror(errno);
  unlink(name.c_str());
  const int error = posix_fallocate(file, 0, 4096);
  close(file);
  if (error != 0) return std::strerror(error);
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_unusable(const std::filesystem::path& folder, FolderNeeds needs) {
  if (rlimit limit{};
      getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < std::max<rlim_t>(needs.bytes, 4096))
    return fmt::format("a file may have only {} bytes (ulimit -f)", limit.rlim_cur);
  std::error_code unreachable;
  std::filesystem::path existing = std::filesystem::absolute(folder, unreachable);
  while (existing.has_relative_path() &&
         !std::filesystem::exists(std::filesystem::symlink_status(existing, unreachable)))
    existing = existing.parent_path();
  if (auto reason = why_no_file_fits(existing)) return reason;

  struct statvfs disk{};
  if (statvfs(existing.c_str(), &disk) != 0) return std::strerror(errno);
  // Root may use the reserve, and a file system with no limit reports no blocks.
  const std::uintmax_t free_blocks = geteuid() == 0 ? disk.f_bfree : disk.f_bavail;
  if (disk.f_blocks != 0 && free_blocks * disk.f_frsize < needs.bytes) return std::strerror(ENOSPC);
  if (needs.executable && (disk.f_flag & ST_NOEXEC) != 0) return "it is mounted with noexec";
  return std::nullopt;
}

std::filesystem::path temporary_root(FolderNeeds needs) {
  std::string reasons;
  for (const std::string& folder :
       std::initializer_list<std::string>{environment("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm"}) {
    if (std::error_code unreachable; !std::filesystem::is_directory(folder, unreachable)) continue;
    const std::optional<std::string> reason = why_unusable(folder, needs);
    if (!reason) return std::filesystem::absolute(folder);
    reasons += fmt::format("; {}: {}", folder, *reason);
  }
  fail(ErrorCode::io, "no temporary folder can be written, so set TMPDIR to one{}", reasons);
}

std::filesystem::path private_temporary_folder(const std::string& name, FolderNeeds needs) {
  std::filesystem::path folder = temporary_root(needs) / fmt::format("{}-{}", name, geteuid());
  struct stat found{};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(folder.c_str(), &found) != 0)
    fail(ErrorCode::io, "cannot make {}: {}", folder.string(), std::strerror(errno));
  if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() || (found.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    fail(ErrorCode::io, "{} is not a folder of this user's alone", folder.string());
  return folder;
}

}  // namespace anywarp
