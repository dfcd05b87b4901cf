#pragma once

#include <string>
#include <vector>

#include "base/system.hpp"

namespace anywarp::backends::cuda {

inline constexpr const char* how_to_get_compilers =
    "NVIDIA's compilers need no GPU: run `conda install -c conda-forge cuda-nvcc cuda-nvrtc`, or install the "
    "CUDA "
    "toolkit without its driver and set CUDA_HOME";

/// NVIDIA's run-time compiler. It needs no GPU.
class Nvrtc {
 public:
  /// Looks at ANYWARP_NVRTC, on the library path, and in the toolkit's usual folders, for a version
  /// whose major number is at most `newest_major`. Throws `driver::Absence` if there is none.
  static Nvrtc find(int newest_major = 20);

  std::string version() const;
  bool can_target(int architecture) const { return architecture >= architectures_.front(); }

  /// What `compile` asks for, apart from the target.
  static std::vector<std::string> options(bool fuse_multiply_add);
  /// Machine code, or PTX for a card that is newer than the compiler. `specific` is for targets like sm_90a.
  std::string compile(const std::string& source, int architecture, bool fuse_multiply_add,
                      bool specific = false) const;

  struct Source {
    std::string text;
    std::string file;
    std::vector<std::string> options{};
    /// A kernel template with its arguments, to instantiate.
    std::string instance{};
    /// Whether `assemble` takes a target like sm_90a.
    bool specific = false;
  };

  struct Assembly {
    std::string ptx;
    /// With what ptxas says of registers and spills, if it ran.
    std::string log{};
    /// Of the instance.
    std::string symbol{};
  };

  /// PTX with line records, for the simulator.
  Assembly assemble(Source source, int architecture, bool run_ptxas) const;

 private:
  using Program = void*;

  /// Throws with the log if it does not compile.
  std::shared_ptr<void> build(const Source& source) const;

  explicit Nvrtc(const SharedLibrary& library);

  int major_ = 0;
  int minor_ = 0;
  std::vector<int> architectures_;

  /// One of a program's outputs.
  struct Output {
    int (*size)(Program, std::size_t*) = nullptr;
    int (*get)(Program, char*) = nullptr;

    std::string read(Program program) const;
  };

  int (*create_)(Program*, const char*, const char*, int, const char* const*, const char* const*) = nullptr;
  int (*destroy_)(Program*) = nullptr;
  int (*compile_)(Program, int, const char* const*) = nullptr;
  int (*add_name_)(Program, const char*) = nullptr;
  int (*lowered_name_)(Program, const char*, const char**) = nullptr;
  Output log_;
  Output cubin_;
  Output ptx_;
};

}  // namespace anywarp::backends::cuda
