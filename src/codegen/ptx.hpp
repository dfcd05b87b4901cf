#pragma once

#include <vector>

#include "codegen/targets.hpp"

namespace anywarp::codegen {

/// Instructions that CUDA and NVIDIA's OpenCL both reach through inline PTX. The helpers need the macros
/// `DEVICE`, for a function's qualifiers, and `GLOBAL`, for the address space.
std::vector<Spelling> ptx_spellings(int architecture);
/// The part of them that is for fragments.
std::vector<Spelling> ptx_matrix_spellings(int architecture);

}  // namespace anywarp::codegen
