#pragma once

#include <filesystem>
#include <memory>
#include <variant>

#include "anywarp/inspect_report.hpp"

// Running CUDA kernels on a simulated GPU, to count what they do and to find their faults.

namespace anywarp::sim {
class Recorder;
}

namespace anywarp::inspect {

struct Options {
  /// Inspects only the kernels whose names contain one of these. The others just run.
  std::vector<std::string> kernels{};
  /// Of the launches that match, how many to pass over, and how many to inspect after that.
  std::uint64_t launch_skip = 0;
  std::optional<std::uint64_t> launch_count{};
  /// If it is not zero, an inspected launch runs at most so many blocks, and leaves its output incomplete.
  std::uint64_t sample_blocks = 0;
  /// The warp instructions that one block may take.
  std::uint64_t max_steps = 250'000'000;
};

/// Collects the launches of the `sim` device, from all threads, while it lives. If several live, the newest
/// does.
class Inspection {
 public:
  explicit Inspection(const Options& options = {});

  Report report() const;

 private:
  std::shared_ptr<sim::Recorder> recorder_;
};

struct Build {
  /// Source files and flags, as nvcc takes them.
  std::vector<std::string> arguments;
  /// As `find_gpu` takes it. The default is that of an `-arch` flag, or else "h100".
  std::string gpu{};
};

struct ProgramRun {
  Report report;
  /// The program's exit status, or 128 plus the signal that ended it.
  int status = 0;
  /// What the simulator lacks, if that ended the program.
  std::string unsupported{};
};

/// Builds a CUDA program with nvcc, against a stand-in for the CUDA runtime, and runs it. It shares this
/// process's standard streams.
ProgramRun run_cuda_program(const Build& build, const std::vector<std::string>& arguments,
                            const Options& options = {});

/// Runs a program that uses this library, with `sim` as what "auto" opens.
ProgramRun run_program(const std::filesystem::path& program, const std::vector<std::string>& arguments,
                       const Options& options = {});

struct KernelCall {
  /// A number as text, which takes the parameter's type; or the contents of a buffer or a struct.
  using Argument = std::variant<std::string, std::vector<std::byte>>;

  /// It needs its namespace only to tell it from another, or if it has template arguments.
  std::string name;
  Dim3 grid = 1;
  Dim3 block = 1;
  std::size_t dynamic_shared_bytes = 0;
  std::vector<Argument> arguments{};
};

/// Runs one kernel of a .cu or a .ptx file, and leaves its results in the call's buffers.
Report run_kernel(const Build& build, KernelCall& call, const Options& options = {});

}  // namespace anywarp::inspect
