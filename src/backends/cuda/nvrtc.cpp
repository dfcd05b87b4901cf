#include "backends/cuda/nvrtc.hpp"

#include <algorithm>
#include <array>

#include "base/fail.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::cuda {

Nvrtc Nvrtc::find(int newest_major) {
  constexpr int oldest_major = 12;
  if (const std::string path = environment("ANYWARP_NVRTC"); !path.empty()) {
    if (const auto library = SharedLibrary::open(path)) return Nvrtc(*library);
    throw driver::Absence{fmt::format("ANYWARP_NVRTC names '{}', which does not load", path),
                          "point it at libnvrtc.so, or unset it"};
  }
  std::vector<std::string> folders{""};
  for (const std::string& root :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), std::string("/usr/local/cuda")}) {
    if (!root.empty()) folders.push_back(root + "/lib64/");
  }
  for (int major = newest_major; major >= oldest_major; --major) {
    for (const std::string& folder : folders) {
      if (const auto library = SharedLibrary::open(fmt::format("{}libnvrtc.so.{}", folder, major))) {
        return Nvrtc(*library);
      }
    }
  }
  throw driver::Absence{fmt::format("no NVRTC (libnvrtc.so) from version {} up to the driver's {} was found",
                                    oldest_major, newest_major),
                        "install the CUDA toolkit, or set ANYWARP_NVRTC to the library; Vulkan and OpenCL "
                        "reach the card without it"};
}

Nvrtc::Nvrtc(const SharedLibrary& library) {
  library.load(create_, "nvrtcCreateProgram");
  library.load(destroy_, "nvrtcDestroyProgram");
  library.load(compile_, "nvrtcCompileProgram");
  library.load(log_.size, "nvrtcGetProgramLogSize");
  library.load(log_.get, "nvrtcGetProgramLog");
  library.load(cubin_.size, "nvrtcGetCUBINSize");
  library.load(cubin_.get, "nvrtcGetCUBIN");
  library.load(ptx_.size, "nvrtcGetPTXSize");
  library.load(ptx_.get, "nvrtcGetPTX");

  int (*get_version)(int*, int*) = nullptr;
  int (*count_architectures)(int*) = nullptr;
  int (*list_architectures)(int*) = nullptr;
  library.load(get_version, "nvrtcVersion");
  library.load(count_architectures, "nvrtcGetNumSupportedArchs");
  library.load(list_architectures, "nvrtcGetSupportedArchs");
  int count = 0;
  get_version(&major_, &minor_);
  count_architectures(&count);
  architectures_.resize(count);
  list_architectures(architectures_.data());
  constexpr int volta = 70;  // The generated code uses its memory model.
  std::erase_if(architectures_, [](int architecture) { return architecture < volta; });
}

std::string Nvrtc::version() const { return fmt::format("{}.{}", major_, minor_); }

std::string Nvrtc::Output::read(Program program) const {
  std::size_t bytes = 0;
  size(program, &bytes);
  std::string contents(bytes, '\0');
  get(program, contents.data());
  return contents;
}

std::string Nvrtc::compile(const std::string& source, int architecture, bool fuse_multiply_add,
                           bool specific) const {
  const int nearest = *std::prev(std::ranges::upper_bound(architectures_, architecture));
  const bool exact = nearest == architecture;
  const std::string target =
      fmt::format("--gpu-architecture={}_{}{}", exact ? "sm" : "compute", nearest, specific ? "a" : "");
  const std::array options{target.c_str(), "--std=c++17", fuse_multiply_add ? "--fmad=true" : "--fmad=false"};

  Program program = nullptr;
  if (create_(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) != 0) {
    fail(ErrorCode::driver, "NVRTC could not create a program");
  }
  const std::unique_ptr<Program, decltype(destroy_)> owner(&program, destroy_);
  if (compile_(program, options.size(), options.data()) != 0) {
    const std::string log = log_.read(program);
    fail(ErrorCode::invalid_kernel, "NVRTC rejected the kernel:\n{}", log.substr(0, log.find('\0')));
  }
  return (exact ? cubin_ : ptx_).read(program);
}

}  // namespace anywarp::backends::cuda
