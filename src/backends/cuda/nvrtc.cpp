#include "backends/cuda/nvrtc.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/process.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::cuda {
namespace {

std::string up_to_null(const std::string& text) { return text.substr(0, text.find('\0')); }

}  // namespace

Nvrtc Nvrtc::find(int newest_major) {
  constexpr int oldest_major = 12;
  if (const std::string path = environment("ANYWARP_NVRTC"); !path.empty()) {
    if (const auto library = SharedLibrary::open(path)) return Nvrtc(*library);
    throw driver::Absence{fmt::format("ANYWARP_NVRTC names '{}', which does not load", path),
                          "point it at libnvrtc.so, or unset it"};
  }
  std::vector<std::string> folders;
  // In a Python environment, NVIDIA's packages lie beside the one that holds this library.
  const std::string package = library_of(reinterpret_cast<const void*>(&Nvrtc::find)).parent_path() / "..";
  if (std::error_code unreadable; std::filesystem::exists(package + "/__init__.py", unreadable))
    folders = {package + "/../nvidia/cu13/lib/", package + "/../nvidia/cuda_nvrtc/lib/"};
  folders.emplace_back();
  for (const std::string& root : {environment("CUDA_HOME"), environment("CUDA_PATH"),
                                  environment("CONDA_PREFIX"), std::string("/usr/local/cuda")}) {
    if (!root.empty()) folders.insert(folders.end(), {root + "/lib64/", root + "/lib/"});
  }
  for (int major = newest_major; major >= oldest_major; --major) {
    for (const std::string& folder : folders) {
      if (const auto library = SharedLibrary::open(fmt::format("{}libnvrtc.so.{}", folder, major))) {
        return Nvrtc(*library);
      }
    }
  }
  throw driver::Absence{
      fmt::format("no NVRTC (libnvrtc.so) of version {} to {} was found", oldest_major, newest_major),
      "install the CUDA toolkit or, in Python, anywarp[cuda], or set ANYWARP_NVRTC to the library; Vulkan "
      "and OpenCL reach the card without it"};
}

Nvrtc::Nvrtc(const SharedLibrary& library) {
  library.load(create_, "nvrtcCreateProgram");
  library.load(destroy_, "nvrtcDestroyProgram");
  library.load(compile_, "nvrtcCompileProgram");
  library.load(add_name_, "nvrtcAddNameExpression");
  library.load(lowered_name_, "nvrtcGetLoweredName");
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

std::vector<std::string> Nvrtc::options(bool fuse_multiply_add) {
  return {"--std=c++17", fmt::format("--fmad={}", fuse_multiply_add)};
}

std::string Nvrtc::compile(const std::string& source, int architecture, bool fuse_multiply_add,
                           bool specific) const {
  const int nearest = *std::prev(std::ranges::upper_bound(architectures_, architecture));
  const bool exact = nearest == architecture;
  Source whole{source, "kernel.cu", options(fuse_multiply_add)};
  whole.options.push_back(
      fmt::format("--gpu-architecture={}_{}{}", exact ? "sm" : "compute", nearest, specific ? "a" : ""));
  const auto program = build(whole);
  return (exact ? cubin_ : ptx_).read(program.get());
}

Nvrtc::Assembly Nvrtc::assemble(Source source, int architecture, bool run_ptxas) const {
  source.options.insert(source.options.end(),
                        {fmt::format("--gpu-architecture={}_{}{}", run_ptxas ? "sm" : "compute", architecture,
                                     source.specific ? "a" : ""),
                         "--generate-line-info", "--ptxas-options=-v"});
  // A result from the driver's cache has no log.
  if (std::pair(major_, minor_) >= std::pair(12, 9)) source.options.emplace_back("--no-cache");
  const auto program = build(source);
  const char* symbol = "";
  if (!source.instance.empty()) lowered_name_(program.get(), source.instance.c_str(), &symbol);
  return {up_to_null(ptx_.read(program.get())), up_to_null(log_.read(program.get())), symbol};
}

std::shared_ptr<void> Nvrtc::build(const Source& source) const {
  Program made = nullptr;
  if (create_(&made, source.text.c_str(), source.file.c_str(), 0, nullptr, nullptr) != 0) {
    fail(ErrorCode::driver, "NVRTC could not create a program");
  }
  std::shared_ptr<void> program(made, [destroy = destroy_](Program done) { destroy(&done); });
  if (!source.instance.empty()) add_name_(made, source.instance.c_str());
  std::vector<const char*> options;
  for (const std::string& option : source.options) options.push_back(option.c_str());
  if (compile_(made, options.size(), options.data()) != 0)
    fail(ErrorCode::invalid_kernel, "NVRTC rejected the kernel:\n{}", up_to_null(log_.read(made)));
  return program;
}

}  // namespace anywarp::backends::cuda
