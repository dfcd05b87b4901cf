#pragma once

#include <memory>

#include "anywarp/capabilities.hpp"
#include "codegen/dialect.hpp"

namespace anywarp::codegen {

/// `architecture` is the compute capability, such as 90.
std::unique_ptr<Dialect> make_cuda_dialect(int architecture);

/// The fragments that CUDA C++ and NVIDIA's OpenCL C can multiply on such a card.
MatrixTypes ptx_matrix_types(int architecture);
/// With what CUDA adds on Hopper.
MatrixTypes cuda_matrix_types(int architecture);

/// Whether a CUDA kernel declares its shared memory as dynamic, so that its launch must give the size.
constexpr bool has_dynamic_shared_memory(std::size_t bytes, bool is_for_sm_90a) {
  return is_for_sm_90a || bytes > 48 << 10;
}

/// The bytes after which TMA's widest swizzle repeats.
inline constexpr unsigned swizzle_alignment = 1024;

/// NVIDIA's OpenCL compiler takes neither the instructions of sm_90a nor much shared memory, but its binaries
/// are PTX, and it loads those that do. So a kernel for sm_90a is printed with those instructions in comments
/// and with a small shared array. This turns the PTX of that source into the kernel that was meant.
std::string ptx_for_sm_90a(std::string ptx, std::size_t shared_bytes);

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
