// Collecting ops: in this process, and through files from another.

#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "measure/profile/verdict.hpp"
#include "runtime/deferred.hpp"
#include "runtime/op_clock.hpp"

namespace anywarp {

// For the files between two processes, which no user keeps.
// NOLINTBEGIN(misc-use-internal-linkage): found by argument-dependent lookup
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Work, bytes, flops, type, tensor_cores)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfiledCommand, kind, name, parts, uploaded_bytes, downloaded_bytes,
                                   pinned, start, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfiledOp, name, device, api, device_name, process, stream, work,
                                   host_start, host_seconds, commands)
// NOLINTEND(misc-use-internal-linkage)

namespace {

using Json = nlohmann::json;

constexpr const char* folder_variable = "ANYWARP_PROFILE_FOLDER";

class OpsInMemory : public runtime::Collector {
 public:
  void take(const ProfiledOp& op) override {
    const std::lock_guard lock(mutex_);
    if (!closed_) ops_.push_back(op);
  }

  /// Ops that are still under way keep the collector itself alive.
  void close() {
    const std::lock_guard lock(mutex_);
    closed_ = true;
    ops_ = std::vector<ProfiledOp>();
  }

  std::vector<ProfiledOp> so_far() {
    const std::lock_guard lock(mutex_);
    return ops_;
  }

 private:
  ShortMutex<> mutex_;
  std::vector<ProfiledOp> ops_;
  bool closed_ = false;
};

/// One a line, so that a program that crashes loses only the last few.
class OpsInAFile : public runtime::Collector {
 public:
  explicit OpsInAFile(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void take(const ProfiledOp& op) override {
    const std::string line = Json(op).dump(-1, ' ', false, Json::error_handler_t::replace);
    const std::lock_guard lock(mutex_);
    if (!file_.is_open()) file_.open(folder_ / std::to_string(op.process), std::ios::app);
    if (!(file_ << line + '\n' << std::flush) && !std::exchange(warned_, true))
      warn(fmt::format("the profile is incomplete: cannot write to {}", folder_.string()));
  }

 private:
  std::filesystem::path folder_;
  ShortMutex<> mutex_;
  std::ofstream file_;
  bool warned_ = false;
};

/// For streams that outlive `main`. The exiting thread's thread-local objects go before any driver's statics.
struct CollectAtExit {
  ~CollectAtExit() {
    try {
      runtime::collect_all();
    } catch (const std::exception& error) {
      warn(error.what());
    }
  }
};

[[maybe_unused]] const bool profiled_from_outside = [] {
  const std::string folder = environment(folder_variable);
  if (folder.empty()) return false;
  runtime::start_collecting(std::make_shared<OpsInAFile>(folder));
  thread_local const CollectAtExit guard;
  return true;
}();

}  // namespace

Profile measure::make_profile(std::vector<ProfiledOp> ops) {
  std::ranges::stable_sort(ops, {}, &ProfiledOp::host_start);
  const double origin = ops.empty() ? 0 : ops.front().host_start;
  std::set<std::pair<Api, std::string>> devices;
  for (ProfiledOp& op : ops) {
    op.host_start -= origin;
    for (ProfiledCommand& command : op.commands) command.start -= origin;
    devices.emplace(op.api, op.device_name);
  }
  Profile profile{std::move(ops)};
  for (const auto& [api, name] : devices) {
    try {
      if (auto probe = saved_probe(api, name)) profile.probes.push_back(std::move(*probe));
    } catch (const Error& error) {
      warn(error.what());  // The times are worth having without it.
    }
  }
  return profile;
}

Profiler::Profiler() : collector_(std::make_shared<OpsInMemory>()) {
  runtime::launch_all_deferred();
  runtime::start_collecting(collector_);
}

Profiler::~Profiler() {
  runtime::stop_collecting(collector_);
  static_cast<OpsInMemory&>(*collector_).close();
}

Profile Profiler::report() const {
  runtime::launch_all_deferred();
  runtime::collect_all();
  return measure::make_profile(static_cast<OpsInMemory&>(*collector_).so_far());
}

ProfiledRun profile_program(const std::vector<std::string>& command) {
  if (command.empty()) reject("profile: expected a program to run");
  std::vector<std::string> resolved = command;
  if (command[0].find('/') == std::string::npos) {
    const auto path = find_program(command[0]);
    if (!path)
      fail(ErrorCode::io, "cannot run {0}: it is not on the PATH; for a file in this folder, write ./{0}",
           command[0]);
    resolved[0] = *path;
  }
  const TemporaryFolder folder;
  const int status = run_process(resolved, {.environment = {{folder_variable, folder.path}}});
  std::vector<ProfiledOp> ops;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path)) {
    std::ifstream file(entry.path());
    // A line with no end was cut short.
    for (std::string line; std::getline(file, line) && !file.eof();) ops.push_back(Json::parse(line));
  }
  return {status, measure::make_profile(std::move(ops))};
}

}  // namespace anywarp
