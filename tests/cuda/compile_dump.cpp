// Compiles every CUDA kernel in a folder with NVRTC, which needs no GPU. The evaluator dumps what it runs as
// CUDA C++, so this covers each kernel of the conformance suite. A second folder remembers those that have
// compiled, by their names, which hold a hash of their text.

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <filesystem>
#include <span>

#include "backends/cuda/nvrtc.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "driver/driver.hpp"
#include "support/absent.hpp"

namespace {

namespace fs = std::filesystem;

/// NVRTC takes a third of a typical kernel's time to start.
constexpr std::size_t batch_size = 16;

/// One source with each kernel in a namespace of its own. Errors still name the file and its line.
std::string unite(std::span<const fs::path> files) {
  constexpr std::string_view linkage = R"(extern "C" )";
  std::string whole;
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::string source = anywarp::read_file(files[i]);
    source.erase(source.find(linkage), linkage.size());
    whole +=
        "namespace kernel" + std::to_string(i) + " {\n#line 1 \"" + files[i].filename().string() + "\"\n";
    whole += source + "\n}\n";
  }
  return whole;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) return 2;
  const auto compiler = anywarp::backends::cuda::Nvrtc::find();
  const fs::path passed = fs::path(argv[2]) / compiler.version();
  fs::create_directories(passed);
  std::vector<fs::path> files{fs::directory_iterator(argv[1]), {}};
  const std::size_t total = files.size();
  std::erase_if(files, [&](const fs::path& file) { return fs::exists(passed / file.filename()); });

  std::atomic<bool> failed = false;
  anywarp::parallel_for((files.size() + batch_size - 1) / batch_size, [&](std::size_t i) {
    const auto rest = std::span(files).subspan(i * batch_size);
    const auto batch = rest.first(std::min(batch_size, rest.size()));
    try {
      compiler.compile(unite(batch), 90, false);
      for (const fs::path& file : batch) anywarp::write_file(passed / file.filename(), "");
    } catch (const std::exception& error) {
      std::printf("%s\n", error.what());
      failed = true;
    }
  });
  std::printf("NVRTC %s was given %zu new kernels of %zu\n", compiler.version().c_str(), files.size(), total);
  return failed || total == 0 ? 1 : 0;
} catch (const anywarp::driver::Absence& absence) {
  return absent(absence.reason.c_str());
}
