#include "ops/stereo/geometry.hpp"

#include "ops/common/arguments.hpp"

namespace anywarp::ops::stereo {
namespace {

void require_photo(const Call& call, const std::string& name, const Photo& photo, bool with_map) {
  const Camera& camera = photo.camera;
  if (const char* fault = camera.fault(); fault != nullptr)
    reject("{}: the camera of {} is unsound: {}", call.op, name, fault);
  if (std::max(camera.width, camera.height) > longest_side || std::min(camera.width, camera.height) < 2)
    reject("{}: expected 2 to {} pixels a side, but {} has {} x {}", call.op, longest_side, name,
           camera.width, camera.height);
  require_inputs(call, name, {photo.pixels.raw()}, {camera.height, camera.width}, "its camera");
  if (with_map) require_map(call, "the map of " + name, photo.map, camera);
  call.moves(photo.pixels.raw());
}

}  // namespace

Warp<float> warp_between(const Camera& from, const Camera& to) {
  const auto turned = [&](const Vec3<double>& direction) {
    const Vec3 own = in_frame(to, direction);
    return Vec3{to.fx * own.x + to.skew * own.y + to.cx * own.z, to.fy * own.y + to.cy * own.z, own.z};
  };
  Camera at_origin = from;
  at_origin.translation = {};
  const auto ray = [&](double x, double y) { return turned(at_origin.unproject(x, y, 1)); };
  return {narrowed(ray(0, 0)), narrowed(ray(1, 0) - ray(0, 0)), narrowed(ray(0, 1) - ray(0, 0)),
          narrowed(turned(from.centre() - to.centre()))};
}

bool has_baseline(const Camera& a, const Camera& b) {
  // A rotation that was printed with few digits shows it.
  const auto rounding = [](const Camera& camera) {
    const auto& [right, down, ahead] = camera.rotation;
    return length(cross(right, down) - ahead) + length(cross(down, ahead) - right) +
           length(cross(ahead, right) - down);
  };
  // Far out, such a rotation is of use only if the translation was made to fit it, so it counts as exact.
  const double error = is_far_out(a.translation) ? 0 : 10 * (rounding(a) + rounding(b));
  return length(a.centre() - b.centre()) > (1e-11 + error) * length(a.centre());
}

void require_map(const Call& call, const std::string& name, const DepthMap& map, const Camera& camera) {
  require_inputs(call, name, {map.depths.raw(), map.normals.raw()}, {camera.height, camera.width},
                 "its camera");
  if (!map.depths.is_contiguous() || !map.normals.is_contiguous())
    reject("{}: {} must be contiguous", call.op, name);
  call.moves(map.depths.raw(), map.normals.raw());
}

void require_photos(const Call& call, const Photo& reference, std::span<const Photo> sources,
                    bool with_maps) {
  if (sources.empty() || sources.size() > most_sources)
    reject("{}: expected 1 to {} sources, but got {}", call.op, most_sources, sources.size());
  require_photo(call, "the reference", reference, with_maps);
  std::size_t pixels = reference.pixels.size();
  for (std::size_t i = 0; i < sources.size(); ++i) {
    pixels += sources[i].pixels.size();
    require_photo(call, fmt::format("source {}", i), sources[i], with_maps);
    if (!has_baseline(reference.camera, sources[i].camera))
      reject("{}: source {} has no baseline: it was taken from the same place as the reference", call.op, i);
  }
  if (pixels > most_pixels)
    reject("{}: expected at most {} pixels in all, but got {}", call.op, most_pixels, pixels);
}

}  // namespace anywarp::ops::stereo
