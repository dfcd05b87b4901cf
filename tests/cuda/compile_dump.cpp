// Compiles every CUDA kernel in a folder with NVRTC, which needs no GPU. The evaluator dumps what it runs as
// CUDA C++, so this covers each kernel of the conformance suite.

#include <atomic>
#include <cstdio>
#include <filesystem>

#include "backends/cuda/nvrtc.hpp"
#include "base/files.hpp"
#include "base/parallel.hpp"
#include "driver/driver.hpp"
#include "support/absent.hpp"

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const auto compiler = anywarp::backends::cuda::Nvrtc::find();
  const std::vector<std::filesystem::path> files{std::filesystem::directory_iterator(argv[1]), {}};
  std::atomic<std::size_t> failed = 0;
  anywarp::parallel_for(files.size(), [&](std::size_t i) {
    try {
      compiler.compile(anywarp::read_file(files[i]), 90, false);
    } catch (const std::exception& error) {
      std::printf("%s: %s\n", files[i].c_str(), error.what());
      ++failed;
    }
  });
  std::printf("NVRTC %s compiled %zu of %zu kernels\n", compiler.version().c_str(), files.size() - failed,
              files.size());
  return failed == 0 && !files.empty() ? 0 : 1;
} catch (const anywarp::driver::Absence& absence) {
  return absent(absence.reason.c_str());
}
