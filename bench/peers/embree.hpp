#pragma once

#include <anywarp/io/mesh.hpp>
#include <memory>
#include <string>

struct RTCSceneTy;

namespace bench {

/// Embree's tree of medium quality.
class Embree {
 public:
  /// `watertight` is its robust mode, which is slower.
  Embree(const anywarp::io::Mesh& mesh, bool watertight);

  static std::string name();
  anywarp::Hit<float> closest_hit(const anywarp::Ray<float>& ray) const;

  /// Of the build alone.
  double seconds = 0;

 private:
  std::shared_ptr<RTCSceneTy> scene_;
};

}  // namespace bench
