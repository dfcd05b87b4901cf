#pragma once

#include "anywarp/inspect.hpp"

// NVIDIA's compilers, none of which needs a GPU.

namespace anywarp::inspect {

/// A `Build`, with the flags that the inspector sets itself taken out.
struct Sources {
  explicit Sources(const Build& build);

  /// Code for such a card is built for sm_90a, so that it may use wgmma.
  bool is_hopper() const { return gpu->architecture == 90; }
  /// What follows "sm_" in the compilers' flags.
  std::string target() const { return std::to_string(gpu->architecture) + (is_hopper() ? "a" : ""); }

  /// Both in their order. `arguments` has the files too.
  std::vector<std::string> arguments;
  std::vector<std::string> files;
  const Gpu* gpu = nullptr;
};

/// Under CUDA_HOME or CUDA_PATH, on the PATH, or in the toolkit's usual folder.
std::optional<std::filesystem::path> find_tool(const std::string& name);

/// Runs nvcc with its output in `log`, and shows its warnings and errors. Throws if it fails.
void run_nvcc(const std::vector<std::string>& arguments, const std::filesystem::path& log);

}  // namespace anywarp::inspect
