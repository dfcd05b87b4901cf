#pragma once

#include <string>
#include <vector>

#include "base/integer.hpp"

namespace anywarp::backends::vulkan {

enum class Stage : u8 { compute, ray_generation, miss, closest_hit };

/// Compiles a GLSL shader for Vulkan 1.2.
std::vector<u32> compile_glsl(const std::string& source, Stage stage = Stage::compute);

std::string glslang_version();

}  // namespace anywarp::backends::vulkan
