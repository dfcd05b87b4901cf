#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <bit>
#include <csignal>
#include <cstring>
#include <mutex>
#include <span>
#include <sstream>
#include <thread>

#include "base/fail.hpp"
#include "base/folders.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/system.hpp"

namespace anywarp {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (const std::string& each : strings) pointers.push_back(const_cast<char*>(each.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& more) {
  std::vector<std::string> settings;
  for (const auto& [name, value] : more) settings.push_back(fmt::format("{}={}", name, value));
  for (char** setting = environ; *setting != nullptr; ++setting) {
    if (!more.contains({*setting, std::strcspn(*setting, "=")})) settings.emplace_back(*setting);
  }
  return settings;
}

std::filesystem::path make_temporary_folder() {
  std::string name = temporary_root({.bytes = 16 << 20, .executable = true}) / "anywarp-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail(ErrorCode::io, "cannot make {}: {}", name, std::strerror(errno));
  return name;
}

/// While any thread has one.
class CtrlCIgnored {
 public:
  CtrlCIgnored() {
    struct sigaction ignoring{};
    ignoring.sa_handler = SIG_IGN;
    if (const std::lock_guard lock(mutex); holders++ == 0) sigaction(SIGINT, &ignoring, &before);
  }
  CtrlCIgnored(const CtrlCIgnored&) = delete;
  CtrlCIgnored& operator=(const CtrlCIgnored&) = delete;
  ~CtrlCIgnored() {
    if (const std::lock_guard lock(mutex); --holders == 0) sigaction(SIGINT, &before, nullptr);
  }

 private:
  static inline std::mutex mutex;
  static inline int holders = 0;
  static inline struct sigaction before{};
};

/// Gives the status as `waitpid` does.
int wait_for_child(pid_t child, const std::string& name) {
  using namespace std::chrono_literals;
  int status = 0;
  for (auto pause = 100us; true; pause = std::min<decltype(pause)>(pause + pause / 8, 10ms)) {
    const pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended == child) return status;
    if (ended < 0) fail(ErrorCode::io, "cannot learn how {} ended: {}", name, std::strerror(errno));
    try {
      interruption_point();
    } catch (...) {
      kill(child, SIGKILL);
      waitpid(child, &status, 0);
      throw;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

int run_process(const std::vector<std::string>& command, const ProcessOptions& options) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!options.log.empty()) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, options.log.c_str(),
                                     O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  std::fflush(nullptr);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, command.front().c_str(), &actions, nullptr, pointers_to(command).data(),
                  pointers_to(environment_with(options.environment)).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorCode::io, "cannot run {}: {}", command.front(), std::strerror(error));

  const CtrlCIgnored meanwhile;
  const int status = wait_for_child(child, command.front());
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<std::filesystem::path> find_program(const std::string& name) {
  std::istringstream folders(environment("PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) {
    std::filesystem::path path = std::filesystem::path(folder) / name;
    if (access(path.c_str(), X_OK) == 0 && std::filesystem::is_regular_file(path)) return path;
  }
  return std::nullopt;
}

std::filesystem::path library_of(const void* function) {
  Dl_info found{};
  if (dladdr(function, &found) == 0) fail(ErrorCode::io, "cannot find the library's own file");
  return std::filesystem::absolute(found.dli_fname);
}

std::vector<std::uintptr_t> calls_in_program() {
  std::array<void*, 32> frames{};
  std::vector<std::uintptr_t> calls;
  for (void* frame : std::span(frames).first(backtrace(frames.data(), frames.size()))) {
    Dl_info symbol{};
    link_map* file = nullptr;
    if (dladdr1(frame, &symbol, reinterpret_cast<void**>(&file), RTLD_DL_LINKMAP) == 0) continue;
    // Only the program has no name. A frame holds the address after its call.
    if (*file->l_name == '\0') calls.push_back(std::bit_cast<std::uintptr_t>(frame) - file->l_addr - 1);
  }
  return calls;
}

TemporaryFolder::TemporaryFolder() : path(make_temporary_folder()) {}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace anywarp
