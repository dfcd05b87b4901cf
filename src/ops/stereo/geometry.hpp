#pragma once

#include "anywarp/stereo.hpp"
#include "ops/common/items.hpp"

// Cameras and planes as the kernels see them. Over a plane of the scene, inverse depth is linear in the
// pixel. So is the pixel's place in another view, up to one division, and that is the plane's homography.

namespace anywarp::ops::stereo {

using F32 = Value<float>;
using I32 = Value<i32>;
using U32 = Value<u32>;

inline constexpr std::size_t longest_side = 16384;
inline constexpr std::size_t most_sources = 32;
/// The limit for all of a call's photographs together, so that 31 bits number their pixels and margins.
inline constexpr std::size_t most_pixels = 2'000'000'000;

/// The inverse depth at a pixel, and what a step to the right and one down add to it.
template <class F>
struct Plane {
  F nearness, across, down;

  Plane moved(const F& right, const F& below) const {
    return {nearness + across * right + down * below, across, down};
  }
};

inline Vec3<F32> add_scaled(const Vec3<F32>& sum, const Vec3<F32>& v, const F32& scale) {
  return {fma(v.x, scale, sum.x), fma(v.y, scale, sum.y), fma(v.z, scale, sum.z)};
}

/// From one camera's pixels to another's, in homogeneous coordinates. Their z is the ratio of the two depths.
template <class T>
struct Warp {
  Vec3<T> origin, across, down, epipole;

  Vec3<T> apply(const T& x, const T& y, const T& nearness) const {
    if constexpr (Traced<T>) {
      return add_scaled(add_scaled(add_scaled(origin, across, x), down, y), epipole, nearness);
    } else {
      return origin + across * x + down * y + epipole * nearness;
    }
  }
};

template <class T>
struct Lens {
  T fx, fy, cx, cy, skew;

  /// The direction through a pixel, with a z of 1.
  Vec3<T> ray(const T& x, const T& y) const {
    const T below = (y - cy) / fy;
    return {(x - cx - skew * below) / fx, below, T(1.0F)};
  }

  Vec3<T> normal_of(const Plane<T>& plane, const T& x, const T& y) const {
    const Plane<T> ahead = plane.moved(cx - x, cy - y);
    const Vec3<T> away = Vec3<T>{ahead.across * fx, ahead.across * skew + ahead.down * fy, ahead.nearness} *
                         (1 / plane.nearness);
    return away * (-1 / sqrt(dot(away, away)));
  }

  Plane<T> plane_of(const T& depth, const Vec3<T>& normal, const T& x, const T& y) const {
    const Vec3<T> away = normal * (1 / (depth * dot(normal, ray(x, y))));
    return {1 / depth, away.x / fx, (away.y - away.x / fx * skew) / fy};
  }
};

inline Lens<float> lens_of(const Camera& camera) {
  return {static_cast<float>(camera.fx), static_cast<float>(camera.fy), static_cast<float>(camera.cx),
          static_cast<float>(camera.cy), static_cast<float>(camera.skew)};
}

inline Vec3<float> narrowed(const Vec3<double>& v) {
  return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
}

/// A direction of the world, in the camera's frame.
inline Vec3<double> in_frame(const Camera& camera, const Vec3<double>& v) {
  return {dot(camera.rotation[0], v), dot(camera.rotation[1], v), dot(camera.rotation[2], v)};
}

inline double length(const Vec3<double>& v) { return std::sqrt(dot(v, v)); }

/// Whether a place is as far out as those in map or Earth-centred coordinates are.
inline bool is_far_out(const Vec3<double>& place) { return length(place) > 1e5; }

Warp<float> warp_between(const Camera& from, const Camera& to);

/// Whether two cameras stand further apart than their numbers' rounding.
bool has_baseline(const Camera& a, const Camera& b);

/// Checks a call's photographs, and with `with_maps` their maps too.
void require_photos(const Call& call, const Photo& reference, std::span<const Photo> sources, bool with_maps);
void require_map(const Call& call, const std::string& name, const DepthMap& map, const Camera& camera);

}  // namespace anywarp::ops::stereo
