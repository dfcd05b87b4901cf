#include "inspect/toolkit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>
#include <sstream>

#include "backends/cuda/nvrtc.hpp"
#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/process.hpp"

namespace anywarp::inspect {
namespace {

bool is_source(const std::string& argument) {
  static const std::set<std::string> endings{".cu", ".cuh", ".ptx", ".cpp", ".cc", ".cxx", ".c"};
  return !argument.starts_with('-') && endings.contains(std::filesystem::path(argument).extension());
}

/// nvcc passes names to a shell, between double quotes.
void require_plain_name(const std::string& argument) {
  if (argument.find_first_of(argument.starts_with('-') ? "$`" : "$`\"\\") != std::string::npos)
    reject("nvcc would hand '{}' to a shell: use a name without $, `, \" and \\", argument);
}

std::set<std::string> missing_runtime_calls(const std::string& log) {
  const std::regex missing("undefined reference to .(_*cu(da)?[A-Z]\\w*|main)\\b");
  std::set<std::string> names;
  for (std::sregex_iterator match(log.begin(), log.end(), missing); match != std::sregex_iterator(); ++match)
    names.insert((*match)[1]);
  return names;
}

std::filesystem::path require_nvcc() {
  if (const auto nvcc = find_tool("nvcc")) return *nvcc;
  fail(ErrorCode::unsupported, "nvcc was not found: {}", backends::cuda::how_to_get_compilers);
}

}  // namespace

Sources::Sources(const Build& build) {
  static const std::set<std::string> targets{"-arch", "--gpu-architecture", "-gencode", "--generate-code",
                                             "-code", "--gpu-code"};
  static const std::set<std::string> replaced{"-cudart",          "--cudart", "-default-stream",
                                              "--default-stream", "-o",       "--output-file"};
  std::string name = build.gpu;
  for (auto argument = build.arguments.begin(); argument != build.arguments.end(); ++argument) {
    const std::string flag = argument->substr(0, argument->find('='));
    if (flag == "-lcuda") continue;  // The stand-in has what it can of the driver.
    if (!targets.contains(flag) && !replaced.contains(flag)) {
      const bool included =
          !arguments.empty() && (arguments.back() == "-include" || arguments.back() == "--pre-include");
      if (is_source(*argument) && !included) files.push_back(*argument);
      arguments.push_back(*argument);
      continue;
    }
    if (flag == *argument) ++argument;
    if (argument == build.arguments.end()) reject("{} needs a value", flag);
    std::smatch number;
    if (name.empty() && targets.contains(flag) &&
        std::regex_search(*argument, number, std::regex("(?:sm|compute)_(\\d+)")))
      name = "sm_" + number.str(1);
  }
  gpu = &find_gpu(name.empty() ? "h100" : name);
  if (files.empty())
    reject("expected a file whose name ends in .cu or .ptx, in lower case, but got '{}'",
           fmt::join(build.arguments, " "));
  for (const std::string& file : files) {
    const std::string text = read_file(file);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      reject("{} is in UTF-16, which the compilers do not read: save it as UTF-8", file);
    if (text.find('\r') != std::string::npos && text.find('\n') == std::string::npos)
      reject("{} ends its lines with CR alone, which the compilers do not read: save it with LF or CRLF",
             file);
  }
}

std::optional<std::filesystem::path> find_tool(const std::string& name) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const std::filesystem::path root = environment(variable);
        !root.empty() && exists(root / "bin" / name))
      return root / "bin" / name;
  }
  if (auto found = find_program(name)) return found;
  const auto usual = std::filesystem::path("/usr/local/cuda/bin") / name;
  return exists(usual) ? std::optional(usual) : std::nullopt;
}

void run_nvcc(const std::vector<std::string>& arguments, const std::filesystem::path& log) {
  std::ranges::for_each(arguments, require_plain_name);
  std::vector<std::string> command{require_nvcc()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  if (std::ranges::count(command, "-G") != 0) std::erase(command, "-lineinfo");
  const int status = run_process(command, {.environment = {{"TMPDIR", log.parent_path()}}, .log = log});

  const std::string output = read_file(log);
  std::set<std::string> missing = missing_runtime_calls(output);
  if (missing.erase("main") != 0)
    reject("the sources have no main(): to run one kernel, give --kernel, --grid and --block");
  if (output.find("__cudaRegisterLinkedBinary") != std::string::npos)
    fail(ErrorCode::unsupported, "the simulator lacks separate compilation (-rdc)");
  if (!missing.empty())
    fail(ErrorCode::unsupported, "the stand-in for the CUDA runtime lacks {}", fmt::join(missing, ", "));
  std::istringstream lines(output);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("ptxas info") && !line.ends_with("bytes spill loads"))
      fmt::print(stderr, "{}\n", line);
  }
  if (status != 0) fail(ErrorCode::invalid_kernel, "nvcc could not build the sources");
}

}  // namespace anywarp::inspect
