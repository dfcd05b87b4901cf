#pragma once

#include <string>
#include <vector>

#include "base/system.hpp"

namespace anywarp::backends::cuda {

/// NVIDIA's run-time compiler. It needs no GPU.
class Nvrtc {
 public:
  /// Looks at ANYWARP_NVRTC, on the library path, and in the toolkit's usual folders, for a version
  /// whose major number is at most `newest_major`. Throws `driver::Absence` if there is none.
  static Nvrtc find(int newest_major);

  std::string version() const;
  bool can_target(int architecture) const { return architecture >= architectures_.front(); }

  /// Machine code, or PTX for a card that is newer than the compiler. `specific` is for targets like sm_90a.
  std::string compile(const std::string& source, int architecture, bool fuse_multiply_add,
                      bool specific = false) const;

 private:
  using Program = void*;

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
  Output log_;
  Output cubin_;
  Output ptx_;
};

}  // namespace anywarp::backends::cuda
