#pragma once

#include <cstdint>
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
/// that program alone. If `interruption_point` throws, the program is killed.
int run_process(const std::vector<std::string>& command, const ProcessOptions& options = {});

/// On the PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

/// The shared library that holds a function.
std::filesystem::path library_of(const void* function);

/// The calls that led here, innermost first, as addresses in the program's file. Those in shared libraries
/// are left out.
std::vector<std::uintptr_t> calls_in_program();

/// It has room for a program, which may be run from it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path path;
};

}  // namespace anywarp
