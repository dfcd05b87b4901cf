// The queries for users' kernels. Those are traced before the tree is known, so they branch on its kind.

#include "ops/bvh/search.hpp"

namespace anywarp {
namespace {

using ops::bvh::F32;
using ops::bvh::Kind;
using ops::bvh::Search;

/// A tree's indices are the library's own, so they need no bounds checks.
template <Kind Primitives>
Search<Primitives> search_of(const In<u32>& nodes, const In<float>& coordinates, Var<u32>* steps = nullptr) {
  return {In<u32>(nodes.region().trusted()), In<float>(coordinates.region().trusted()), steps};
}

/// `query(search)` gives a `T`.
template <class T, class Query>
Element<T> by_kind(const Value<u32>& of_triangles, const In<u32>& nodes, const In<float>& coordinates,
                   Var<u32>* steps, Query query) {
  ops::StructVar<T> result(detail::unpack<Element<T>>(detail::pack(T{})));
  when(of_triangles != 0, [&] {
    result.set(query(search_of<Kind::triangles>(nodes, coordinates, steps)));
  }).otherwise([&] { result.set(query(search_of<Kind::boxes>(nodes, coordinates, steps))); });
  return result.get();
}

}  // namespace

Hit<F32> InBvh::closest_hit(const Ray<F32>& ray, const RaySearch& search) const {
  return by_kind<Hit<float>>(of_triangles_, nodes_, coordinates_, search.steps, [&](auto&& tree) {
    return tree.find_hit(ray, search.min_distance, search.max_distance, false);
  });
}

Value<bool> InBvh::any_hit(const Ray<F32>& ray, const RaySearch& search) const {
  return by_kind<bool>(of_triangles_, nodes_, coordinates_, search.steps, [&](auto&& tree) {
    return tree.find_hit(ray, search.min_distance, search.max_distance, true).primitive >= 0;
  });
}

Nearest<F32> InBvh::closest_point(const Vec3<F32>& point, const PointSearch& wanted) const {
  return by_kind<Nearest<float>>(of_triangles_, nodes_, coordinates_, nullptr,
                                 [&](auto&& tree) { return tree.find_nearest(point, wanted.max_distance); });
}

void InBvh::for_each_overlap(const Box<F32>& box, const std::function<void(Primitive)>& visit) const {
  when(of_triangles_ != 0, [&] {
    search_of<Kind::triangles>(nodes_, coordinates_).for_each_overlap(box, visit);
  }).otherwise([&] { search_of<Kind::boxes>(nodes_, coordinates_).for_each_overlap(box, visit); });
}

void InBvh::for_each_along(const Ray<F32>& ray, const std::function<void(Primitive, Var<float>&)>& visit,
                           const RaySearch& search) const {
  Var<float> far = search.max_distance;
  search_of<Kind::boxes>(nodes_, coordinates_,
                         search.steps)  // It reads no primitive, so either kind will do.
      .along(
          ray, search.min_distance, [&] { return F32(far); },
          [&](const Primitive& primitive) { visit(primitive, far); });
}

}  // namespace anywarp
