#pragma once

#include <string>
#include <vector>

#include "base/integer.hpp"

namespace anywarp::backends::vulkan {

/// Compiles a GLSL compute shader for Vulkan 1.2.
std::vector<u32> compile_glsl(const std::string& source);

std::string glslang_version();

}  // namespace anywarp::backends::vulkan
