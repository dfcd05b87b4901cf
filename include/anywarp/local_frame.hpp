#pragma once

#include <span>
#include <vector>

#include "anywarp/geometry.hpp"

namespace anywarp {

/// Takes doubles on the host to the floats that a `Bvh` traces, by measuring them from an origin nearby.
/// Plain floats are up to half a metre apart in map or Earth-centred coordinates. Directions, distances and
/// barycentrics are the same in every frame.
class LocalFrame {
 public:
  LocalFrame() = default;
  /// The origin is amid the points if most of them lie far from zero for their spread. Otherwise it is zero,
  /// and `to_local` only rounds. Floats hold the origin exactly.
  explicit LocalFrame(std::span<const Vec3<double>> points);

  const Vec3<double>& origin() const { return origin_; }

  Vec3<float> to_local(const Vec3<double>& point) const { return rounded(point - origin_); }
  Ray<float> to_local(const Ray<double>& ray) const { return {to_local(ray.origin), rounded(ray.direction)}; }
  Box<float> to_local(const Box<double>& box) const { return {to_local(box.low), to_local(box.high)}; }

  template <template <class> class Geometry>
  std::vector<Geometry<float>> to_local(const std::vector<Geometry<double>>& all) const {
    std::vector<Geometry<float>> local;
    local.reserve(all.size());
    for (const Geometry<double>& each : all) local.push_back(to_local(each));
    return local;
  }

  Vec3<double> to_world(const Vec3<float>& point) const { return origin_ + point; }

 private:
  static Vec3<float> rounded(const Vec3<double>& v) {
    return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
  }

  Vec3<double> origin_{};
};

}  // namespace anywarp
