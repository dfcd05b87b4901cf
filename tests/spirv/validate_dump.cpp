// Passes the ray-tracing shaders, and every SPIR-V module in a folder, through SPIRV-Tools. The library's
// assembler must give the words that spirv-as gives, and spirv-val must accept them for Vulkan 1.2.
// ANYWARP_SPIRV_TOOLS names the folder of those programs, if they are not on the PATH.

#include <atomic>
#include <cstdio>

#include "backends/vulkan/ray_shaders.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "base/system.hpp"
#include "codegen/spirv/spirv.hpp"
#include "support/absent.hpp"

namespace {

namespace fs = std::filesystem;
using namespace anywarp;

std::string tool(const std::string& name) {
  const fs::path folder = environment("ANYWARP_SPIRV_TOOLS");
  return folder.empty() ? find_program(name).value_or("") : folder / name;
}

/// Those of Debian 12 do not know the newer types of cooperative matrices.
bool tools_are_recent(const fs::path& scratch) {
  if (!fs::exists(tool("spirv-as"))) return false;
  write_file(scratch / "probe", "OpCapability Float8CooperativeMatrixEXT\n");
  return run_process({tool("spirv-as"), scratch / "probe", "-o", scratch / "probe.spv"},
                     {.log = scratch / "log"}) == 0;
}

/// Empty if nothing is wrong. The tools print their own findings.
std::string fault_of(const fs::path& assembly, const fs::path& binary) {
  if (run_process({tool("spirv-as"), "--target-env", "spv1.5", assembly, "-o", binary}) != 0)
    return "spirv-as refuses it";
  constexpr std::size_t generator = 2;
  std::string theirs = read_file(binary);
  theirs.replace(4 * generator, 4, 4, '\0');
  const std::vector<u32> ours = codegen::spirv::assemble(read_file(assembly));
  if (theirs != std::string_view(reinterpret_cast<const char*>(ours.data()), 4 * ours.size()))
    return "spirv-as gives other words";
  return run_process({tool("spirv-val"), "--target-env", "vulkan1.2", binary}) != 0 ? "spirv-val refuses it"
                                                                                    : "";
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const TemporaryFolder scratch;
  if (!tools_are_recent(scratch.path))
    return absent(
        "SPIRV-Tools 2025.3 or later is needed: set ANYWARP_SPIRV_TOOLS to the folder of its programs");
  std::vector<fs::path> files{fs::directory_iterator(argv[1]), {}};
  std::erase_if(files, [](const fs::path& file) { return file.extension() != ".spvasm"; });
  const std::size_t kernels = files.size();
  using namespace backends::vulkan;
  for (const auto& [name, text] : {std::pair("ray-generation", ray_generation_shader()),
                                   {"miss", miss_shader()},
                                   {"closest-hit", closest_hit_shader()}}) {
    write_file(files.emplace_back(scratch.path / name), text);
  }

  std::atomic<bool> failed = false;
  parallel_for(files.size(), [&](std::size_t i) {
    const fs::path binary = scratch.path / std::to_string(i);
    const std::string fault = fault_of(files[i], binary);
    fs::remove(binary);
    if (fault.empty()) return;
    std::printf("%s: %s\n", files[i].c_str(), fault.c_str());
    failed = true;
  });
  std::printf("SPIRV-Tools was given %zu kernels\n", kernels);
  return failed || kernels == 0 ? 1 : 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
