#pragma once

#include <memory>

#include "anywarp/capabilities.hpp"
#include "codegen/dialect.hpp"

namespace anywarp::codegen {

/// `architecture` is the compute capability, such as 90. It prints a hook as a function `hook`, for a kernel
/// KERNEL_NAME that starts its parameters with HOOK_PARAMETERS, and its calls with HOOK_ARGUMENTS.
std::unique_ptr<Dialect> make_cuda_dialect(int architecture);

/// The fragments that CUDA C++ and NVIDIA's OpenCL C can multiply on such a card.
MatrixTypes ptx_matrix_types(int architecture);
/// With what CUDA adds on Hopper.
MatrixTypes cuda_matrix_types(int architecture);

/// CUDA kernels that need more declare their shared memory as dynamic.
inline constexpr std::size_t cuda_static_shared_limit = 48 << 10;

struct OpenClFeatures {
  /// The compute capability of an NVIDIA card, whose compiler takes inline PTX. Else zero.
  int ptx_architecture = 0;
  /// PoCL takes seconds over unrolled barriers, and gains nothing.
  bool unroll = true;
  /// PoCL 7 repeats a plain load after a barrier instead of keeping its value, and so sees later stores.
  bool volatile_memory = false;
};
std::unique_ptr<Dialect> make_opencl_dialect(const OpenClFeatures& features);

}  // namespace anywarp::codegen
