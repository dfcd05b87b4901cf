#include "ops/bvh/hardware.hpp"

#include "anywarp/transform.hpp"
#include "base/system.hpp"
#include "driver/ray_tracer.hpp"

namespace anywarp {

struct detail::RayScene {
  RawView memory;
  std::size_t scratch_bytes;
  /// After the memory, so that it ends first.
  std::shared_ptr<const driver::Scene> scene;
};

namespace ops::bvh {
namespace {

driver::Location start_of(const RawView& view) { return view.buffer->at(view.offset); }

}  // namespace

std::shared_ptr<detail::RayScene> make_scene(const Call& call, const detail::RawBvh& tree) {
  const driver::RayTracer* tracer = call.device().driver().ray_tracer();
  if (tracer == nullptr || !tree.of_triangles || tree.count == 0) return nullptr;
  const driver::SceneSizes sizes = tracer->sizes(tree.count);
  const RawView memory = call.scratch(DType::u8, sizes.scene);
  return make_fork_safe<detail::RayScene>(
      detail::RayScene{memory, sizes.scratch, tracer->create(tree.count, start_of(memory))});
}

void build_scene(const Call& call, const detail::RawBvh& tree) {
  if (!tree.scene) return;
  // With NaNs, which Vulkan allows, Mesa's builder loses other triangles. A point is never hit either.
  const Array<float> coordinates(call.stream, tree.coordinates.size());
  transform(call.stream, tree.coordinates, coordinates, [](auto x) { return select(isnan(x), 0.0F, x); });
  const RawView scratch = call.scratch(DType::u8, tree.scene->scratch_bytes);
  call.state.run_in_driver(
      "build_scene", {&coordinates.raw()}, {&tree.scene->memory, &scratch},
      [scene = tree.scene->scene, corners = start_of(coordinates.raw()),
       spare = start_of(scratch)](driver::Queue& queue) { scene->build(queue, corners, spare); });
}

void trace_scene(const Call& call, const detail::RawBvh& tree, const View<const Ray<float>>& rays,
                 const View<Hit<float>>& hits, const RayOptions& options, bool first_will_do) {
  const auto [width, height] = picture_of(rays.shape());
  const driver::Rays job{start_of(rays.raw()), start_of(hits.raw()), width,        height,
                         options.min_distance, options.max_distance, first_will_do};
  call.state.run_in_driver(
      "trace_scene", {&tree.scene->memory, &rays.raw()}, {&hits.raw()},
      [scene = tree.scene->scene, job](driver::Queue& queue) { scene->trace(queue, job); });
}

}  // namespace ops::bvh
}  // namespace anywarp
