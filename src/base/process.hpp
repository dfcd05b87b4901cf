#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

// What the inspector needs from the operating system to build and run other programs.

namespace anywarp {

struct ProcessOptions {
  /// Beside this process's own.
  std::map<std::string, std::string> environment{};
  /// A file for both its output streams, in place of this process's.
  std::filesystem::path log{};
};

/// Runs a program with no shell, and gives its exit status, or 128 plus its signal. Meanwhile Ctrl-C reaches
/// that program alone.
int run_process(const std::vector<std::string>& command, const ProcessOptions& options = {});

/// On the PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// The shared library that holds a function.
std::filesystem::path library_of(const void* function);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path path;
};

}  // namespace anywarp
