#pragma once

#include <string>

#include "base/integer.hpp"

// The shaders of the ray-tracing pipeline, as SPIR-V assembly.

namespace anywarp::backends::vulkan {

/// Six floats: the origin and the direction.
inline constexpr u64 ray_bytes = 24;
/// Four words: the distance, the triangle's number, and two barycentric weights.
inline constexpr u64 hit_bytes = 16;

/// The push constants of the shader that generates rays.
struct RayArguments {
  u64 scene, rays, hits;
  float near, far;
  u32 first_will_do;
};

/// Casts one ray for each invocation, and stores its hit. A ray that is not finite, or has no direction,
/// misses.
std::string ray_generation_shader();
std::string miss_shader();
std::string closest_hit_shader();

}  // namespace anywarp::backends::vulkan
