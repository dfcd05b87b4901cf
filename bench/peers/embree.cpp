#include "embree.hpp"

#if __has_include(<embree4/rtcore.h>)
#include <embree4/rtcore.h>
#else
#include <embree3/rtcore.h>
#endif

#include <chrono>
#include <cmath>
#include <cstring>

namespace bench {

Embree::Embree(const anywarp::io::Mesh& mesh, bool watertight) {
  static RTCDevice device = rtcNewDevice(nullptr);
  scene_.reset(rtcNewScene(device), rtcReleaseScene);
  rtcSetSceneBuildQuality(scene_.get(), RTC_BUILD_QUALITY_MEDIUM);
  rtcSetSceneFlags(scene_.get(), watertight ? RTC_SCENE_FLAG_ROBUST : RTC_SCENE_FLAG_NONE);
  RTCGeometry geometry = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  const auto fill = [&](RTCBufferType type, RTCFormat format, const auto& rows) {
    std::memcpy(rtcSetNewGeometryBuffer(geometry, type, 0, format, sizeof rows[0], rows.size()), rows.data(),
                sizeof rows[0] * rows.size());
  };
  fill(RTC_BUFFER_TYPE_VERTEX, RTC_FORMAT_FLOAT3, mesh.vertices);
  fill(RTC_BUFFER_TYPE_INDEX, RTC_FORMAT_UINT3, mesh.triangles);
  rtcCommitGeometry(geometry);
  rtcAttachGeometry(scene_.get(), geometry);
  rtcReleaseGeometry(geometry);
  const auto start = std::chrono::steady_clock::now();
  rtcCommitScene(scene_.get());
  seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

std::string Embree::name() { return "Embree " RTC_VERSION_STRING; }

anywarp::Hit<float> Embree::closest_hit(const anywarp::Ray<float>& ray) const {
  const auto& [from, along] = ray;
  RTCRayHit query{{from.x, from.y, from.z, 0, along.x, along.y, along.z, 0, INFINITY, ~0U, 0, 0}, {}};
  query.hit.primID = query.hit.geomID = RTC_INVALID_GEOMETRY_ID;
#if RTC_VERSION_MAJOR >= 4
  rtcIntersect1(scene_.get(), &query);
#else
  RTCIntersectContext context;
  rtcInitIntersectContext(&context);
  rtcIntersect1(scene_.get(), &context, &query);
#endif
  return {query.ray.tfar, static_cast<int>(query.hit.primID), query.hit.u, query.hit.v};
}

}  // namespace bench
