#pragma once

#include <memory>
#include <string>
#include <vector>

#include "anywarp/probe.hpp"
#include "anywarp/work.hpp"

// Where the device's time goes. docs/profiling.md explains the figures.

namespace anywarp {
namespace runtime {
class Collector;
}

/// One thing that a device did. Its times are in seconds, from the start of the profile's first call.
struct ProfiledCommand {
  /// `host` is the native code of the cpu device.
  enum class Kind : std::uint8_t { launch, copy, fill, upload, download, replay, host };

  Kind kind = Kind::launch;
  std::string name{};
  /// The commands that a replay stands for.
  std::uint64_t parts = 1;
  /// From and to the host, and whether they lie in pinned or mapped memory there.
  std::uint64_t uploaded_bytes = 0;
  std::uint64_t downloaded_bytes = 0;
  bool pinned = false;
  double start = 0;
  double seconds = 0;
};

/// One call of an op or of a kernel.
struct ProfiledOp {
  std::string name{};
  /// What `Device::open` takes, and that device's API and name.
  std::string device{};
  Api api = Api::cpu;
  std::string device_name{};
  std::uint64_t process = 0;
  /// Streams are numbered from 1 as they are first profiled.
  std::uint64_t stream = 0;
  Work work{};
  /// Of the call itself, compiling and waiting included.
  double host_start = 0;
  double host_seconds = 0;
  std::vector<ProfiledCommand> commands{};

  /// Of its commands together.
  double seconds() const;
};

/// What an op would wait for if it were perfect.
enum class Limit : std::uint8_t { unknown, memory, compute, launch, transfer };
std::string_view name_of(Limit limit);

/// All calls of one name, on one device, with one limit.
struct OpSummary {
  std::string name{};
  std::string device{};
  Limit limit = Limit::unknown;
  std::uint64_t calls = 0;
  double seconds = 0;
  /// At the probe's rates. Over `seconds`, it is the share of the limit.
  double least_seconds = 0;
  double bytes = 0;
  double flops = 0;
  double link_bytes = 0;
};

struct Profile {
  /// In the order in which they were called.
  std::vector<ProfiledOp> ops{};
  /// The limits of the devices. Without its probe, a device's ops have times and rates alone.
  std::vector<Probe> probes{};

  /// Null if `probes` lacks it.
  const Probe* probe_of(const ProfiledOp& op) const;
  /// The longest first.
  std::vector<OpSummary> summary() const;

  std::string text() const;
  /// In the JSON of Chrome's trace viewer and Perfetto.
  std::string trace() const;
  /// One page, with the roofline and the timeline.
  std::string html() const;
};

/// While it lives, it records the calls on every stream of the process.
class Profiler {
 public:
  Profiler();
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Waits for the work of the calls so far, and takes the devices' saved probes.
  Profile report() const;

 private:
  std::shared_ptr<runtime::Collector> collector_;
};

struct ProfiledRun {
  /// The program's exit status, or 128 plus its signal.
  int status = 0;
  /// With the devices' saved probes.
  Profile profile{};
};

/// Runs a program that uses this library, with no shell, and profiles it and its children.
ProfiledRun profile_program(const std::vector<std::string>& command);

}  // namespace anywarp
