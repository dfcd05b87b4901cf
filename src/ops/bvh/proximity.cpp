// Closest points and overlaps.

#include "anywarp/reduce.hpp"
#include "anywarp/scan.hpp"
#include "ops/bvh/queries.hpp"

namespace anywarp {
namespace ops::bvh {
namespace {

template <Kind Primitives>
void find_nearest(U32 i, In<u32> nodes, In<float> coordinates, In<Vec3<float>> points, F32 limit,
                  Out<Nearest<float>> nearest) {
  nearest.store(i, Search<Primitives>(nodes, coordinates).find_nearest(points[i], limit));
}

/// It runs twice: with no `pairs` it counts, and after a scan of the counts it writes. So the order of the
/// pairs is the same on every run. With no `boxes`, the primitives are the queries.
template <Kind Primitives>
void list_overlaps(U32 i, In<u32> nodes, In<float> coordinates, In<Box<float>> boxes, Out<u64> counts,
                   Out<IndexPair> pairs) {
  Search<Primitives> search(nodes, coordinates);
  const auto is_own = boxes.size() == 0;
  StructVar<Box<float>> query(empty_box());
  when(is_own, [&] { query.set(search.tree.exact_box(i)); }).otherwise([&] { query.set(boxes[i]); });
  Var<u64> next = 0;
  when(pairs.size() != 0, [&] { next = counts[i]; });
  when(pairs.size() == 0 || next < pairs.size(), [&] {
    search.for_each_overlap(query.get(), [&](const U32& primitive) {
      when(!is_own || primitive > i, [&] {
        when(next < pairs.size(), [&] { pairs.store(next, {cast<i32>(i), cast<i32>(primitive)}); });
        ++next;
      });
    });
  });
  counts[i] = next;
}

Scalar<i64> find_overlaps(const Call& call, const detail::RawBvh& tree, std::size_t queries,
                          const View<const Box<float>>& boxes, const View<IndexPair>& pairs) {
  require_room(call, "the pairs", {pairs.raw()}, 0, "nothing");
  if (!pairs.is_contiguous()) reject("{}: the pairs must be contiguous", call.op);
  require_apart(call, "the pairs", {pairs.raw()}, "the boxes", {boxes.raw()}, InPlace::never);
  const View<const Box<float>> dense = contiguous(call, boxes);
  const View<u64> counts = scratch<u64>(call, queries);
  const auto search = [&](const View<IndexPair>& output) {
    visit_kind(tree, [&]<Kind Primitives> {
      for_each_item(call, searches("overlaps", queries), list_overlaps<Primitives>, tree.nodes,
                    tree.coordinates, dense, counts, output);
    });
  };
  search(pairs.slice(0, 0));
  Scalar<i64> total = reduce<i64>(call.stream, counts, plus);
  if (!pairs.empty()) {
    exclusive_scan(call.stream, counts, counts);
    search(pairs);
  }
  return total;
}

}  // namespace
}  // namespace ops::bvh

void closest_point(Stream& stream, const Bvh& bvh, const View<const Vec3<float>>& points,
                   const View<Nearest<float>>& nearest, const NearestOptions& options) {
  using namespace ops;
  using namespace ops::bvh;
  const Call call(stream, "closest_point");
  if (!(options.max_distance >= 0))
    reject("closest_point: expected a max_distance of at least 0, but got {}", options.max_distance);
  answer_each(call, bvh, "the points", points, nearest, [&](const auto& from, const auto& to) {
    visit_kind(bvh.raw(), [&]<Kind Primitives> {
      for_each_item(call, searches("closest_point", from.size()), find_nearest<Primitives>, bvh.raw().nodes,
                    bvh.raw().coordinates, from, options.max_distance, to);
    });
  });
}

Scalar<i64> overlaps(Stream& stream, const Bvh& bvh, const View<const Box<float>>& boxes,
                     const View<IndexPair>& pairs) {
  const ops::Call call(stream, "overlaps");
  ops::bvh::require_queries(call, bvh, "the boxes", boxes.raw());
  return ops::bvh::find_overlaps(call, bvh.raw(), boxes.size(), boxes, pairs);
}

Scalar<i64> self_overlaps(Stream& stream, const Bvh& bvh, const View<IndexPair>& pairs) {
  const ops::Call call(stream, "self_overlaps");
  call.require_on_device("the tree", bvh.raw().nodes.raw());
  return ops::bvh::find_overlaps(call, bvh.raw(), bvh.size(), Array<Box<float>>(stream, 0), pairs);
}

}  // namespace anywarp
