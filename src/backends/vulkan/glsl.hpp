#pragma once

#include <string>
#include <vector>

#include "base/integer.hpp"

// Users' own GLSL, which only a library that was built with glslang compiles.

namespace anywarp::backends::vulkan {

/// Compiles a compute shader for Vulkan 1.2. Without glslang, it throws `ErrorCode::unsupported`.
std::vector<u32> compile_glsl(const std::string& source);

/// Its name and version, or nothing.
std::string glsl_compiler();

}  // namespace anywarp::backends::vulkan
