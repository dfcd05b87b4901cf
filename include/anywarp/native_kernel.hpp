#pragma once

#include <string>

#include "anywarp/kernel.hpp"

namespace anywarp {

struct NativeKernelOptions {
  /// Threads in a block. GLSL states this in its source too, and the two must agree.
  Dim3 block = 256;
  /// The function to run: `extern "C" __global__` in CUDA, `kernel` in OpenCL. GLSL runs `main`.
  std::string entry = "main";
};

/// CUDA C++, OpenCL C or GLSL source, which runs on devices of its own API only. A view arrives as a
/// pointer and a number as itself. In GLSL they are the push constants, in order, with a view as a
/// buffer reference. Nothing can check that their types agree with the source.
class NativeKernel {
 public:
  NativeKernel(Api api, std::string source, NativeKernelOptions options = {});

  /// Queues a launch. Views must be contiguous, and numbers 32 or 64 bits wide.
  template <class... Arguments>
  void operator()(Stream& stream, const Grid& grid, const Arguments&... arguments) const {
    launch(stream, grid, std::array<detail::KernelArgument, sizeof...(Arguments)>{bind(arguments)...});
  }

 private:
  template <class T>
  static detail::KernelArgument bind(const View<T>& view) {
    return detail::Parameter<Span<T>>::bind(view);
  }
  template <Number T>
    requires(sizeof(T) >= 4)
  static detail::KernelArgument bind(T value) {
    return detail::Parameter<Value<T>>::bind(value);
  }

  void launch(Stream& stream, const Grid& grid, std::span<const detail::KernelArgument> arguments) const;

  Api api_;
  std::string source_;
  NativeKernelOptions options_;
  std::uint64_t hash_;
};

}  // namespace anywarp
