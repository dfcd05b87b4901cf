#include "backends/opencl/pocl_cache.hpp"

#include "base/fail.hpp"
#include "base/folders.hpp"
#include "base/system.hpp"

namespace anywarp::backends::opencl {
namespace {

constexpr const char* pocl_variable = "POCL_CACHE_DIR";
/// A kernel's preprocessed source takes over 1 MiB, and its code is loaded as a library.
constexpr FolderNeeds pocl_needs{.bytes = 4 << 20, .executable = true};

std::filesystem::path pocl_folder() {
  if (std::string chosen = environment(pocl_variable); !chosen.empty()) return chosen;
  const std::filesystem::path root = user_cache_folder();
  return (root.empty() ? "/tmp" : root) / "pocl/kcache";
}

}  // namespace

void choose_pocl_cache() {
  if (!environment(pocl_variable).empty()) return;
  // With no home folder, PoCL would take one in /tmp that belongs to whichever user came first.
  if (!user_cache_folder().empty() && !why_unusable(pocl_folder(), pocl_needs)) return;
  try {
    set_environment(pocl_variable, private_temporary_folder("anywarp-pocl", pocl_needs));
  } catch (const Error&) {
    return;  // Other drivers need no folder, and `pocl_cache_failure` speaks for PoCL.
  }
}

std::optional<std::string> pocl_cache_failure() {
  const std::filesystem::path folder = pocl_folder();
  const std::optional<std::string> reason = why_unusable(folder, pocl_needs);
  if (!reason) return std::nullopt;
  return fmt::format("PoCL cannot write to its cache folder {}: {}; {} can name another", folder.string(),
                     *reason, pocl_variable);
}

}  // namespace anywarp::backends::opencl
