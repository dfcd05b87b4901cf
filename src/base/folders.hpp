#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

// Finding folders that can be written, where the usual ones are missing, read-only or full.

namespace anywarp {

struct FolderNeeds {
  /// Of the largest file that will be written.
  std::uintmax_t bytes = 0;
  /// Whether programs or libraries will be run from it.
  bool executable = false;
};

/// The reason, if this process could not make the folder and write there. Asking changes nothing.
std::optional<std::string> why_unusable(const std::filesystem::path& folder, FolderNeeds needs);

/// The first usable one of TMPDIR and the system's temporary folders. Throws `ErrorCode::io` with the reason
/// for each if there is none.
std::filesystem::path temporary_root(FolderNeeds needs);

/// A folder in `temporary_root` that is this user's alone, and is the same from run to run.
std::filesystem::path private_temporary_folder(const std::string& name, FolderNeeds needs);

}  // namespace anywarp
