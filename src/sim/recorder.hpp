#pragma once

#include <mutex>

#include "anywarp/inspect.hpp"
#include "sim/machine/launch.hpp"

namespace anywarp::sim {

/// The folder through which `anywarp inspect` talks to a program. ANYWARP_INSPECT names it.
struct Exchange {
  std::filesystem::path folder;

  std::filesystem::path options() const { return folder / "options.json"; }
  /// A line for each, written as it ends, so that a crash loses none.
  std::filesystem::path launches() const { return folder / "launches.jsonl"; }
  std::filesystem::path unsupported() const { return folder / "unsupported.txt"; }
  /// These three are for the stand-in runtime. A line of the first has a fault's kind, the addresses of its
  /// calls and its message, with tabs between.
  std::filesystem::path host_faults() const { return folder / "host_faults.txt"; }
  std::filesystem::path gpu() const { return folder / "gpu.txt"; }
  std::filesystem::path build_log() const { return folder / "build.log"; }
};

/// Runs launches, inspects those that its options choose, and passes on what it finds.
class Recorder {
 public:
  using FindResources = std::function<std::optional<inspect::Resources>()>;

  struct Result {
    std::string printed;
    bool finished;
    /// All of the launch's faults, if one is grave: it ended the launch, or it is a bad address or a bad
    /// mbarrier. One that ended the launch comes last.
    std::vector<inspect::Fault> faults;
  };

  /// It keeps the launches, unless `sink` takes them. If it `is_strict`, it checks the launches that it
  /// does not inspect too, and every fault is grave.
  explicit Recorder(inspect::Options options, std::function<void(inspect::Launch)> sink = nullptr,
                    bool is_strict = false);

  /// That of the newest `Inspection`, or else the one that ANYWARP_INSPECT asks for.
  static std::shared_ptr<Recorder> current();

  Result run(LaunchPlan plan, const FindResources& find_resources);
  /// Records a launch that a card would refuse.
  void refuse(const LaunchPlan& plan, const std::string& reason);
  inspect::Report report() const;
  bool is_strict() const { return is_strict_; }

 private:
  bool chooses(const Kernel& kernel);
  void add(inspect::Launch launch);

  inspect::Options options_;
  std::function<void(inspect::Launch)> sink_;
  bool is_strict_;
  mutable std::mutex mutex_;
  u64 matched_ = 0;
  inspect::Report kept_;
};

/// Tells `anywarp inspect`, if that runs this program.
void report_unsupported(const std::string& message);

}  // namespace anywarp::sim
