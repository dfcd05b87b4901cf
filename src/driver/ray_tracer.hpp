#pragma once

#include "driver/driver.hpp"

// A driver's own ray tracing. As in driver.hpp, memory outlives the queued work that uses it.

namespace anywarp::driver {

struct SceneSizes {
  std::size_t scene;
  std::size_t scratch;
};

/// Of `Ray<float>` and `Hit<float>`, with the meanings of bvh.hpp.
struct Rays {
  Location rays;
  Location hits;
  u32 width;
  u32 height;
  float min_distance;
  float max_distance;
  bool first_will_do;
};

/// Triangles in the driver's structure. The queue keeps what its commands need of it.
class Scene {
 public:
  virtual ~Scene() = default;

  /// A triangle is nine floats, and one with NaNs is left out.
  virtual void build(Queue& queue, Location triangles, Location scratch) const = 0;
  virtual void trace(Queue& queue, const Rays& rays) const = 0;
};

class RayTracer {
 public:
  virtual ~RayTracer() = default;

  /// Throws for more triangles than the driver takes.
  virtual SceneSizes sizes(u32 triangles) const = 0;
  virtual std::shared_ptr<const Scene> create(u32 triangles, Location memory) const = 0;
};

}  // namespace anywarp::driver
