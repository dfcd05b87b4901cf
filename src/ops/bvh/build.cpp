// From the caller's primitives to a tree: a copy, their bounds, Morton keys, a sort, and one of the builders.

#include "anywarp/reduce.hpp"
#include "anywarp/sort.hpp"
#include "ops/bvh/builders.hpp"
#include "ops/bvh/hardware.hpp"
#include "ops/bvh/source.hpp"
#include "ops/common/arguments.hpp"

namespace anywarp {
namespace ops::bvh {
namespace {

/// Primitives that no query may find get the last keys.
void make_key(U32 i, In<Point> centres, In<Box<float>> bounds, U32 bits, Out<u64> keys) {
  const auto centre = centres[i];
  const auto code = select(isfinite(centre.x), morton_code(centre, bounds[0]) << 1, ~u64{0});
  keys[i] = code >> bits << bits | i;
}

/// The root of a tree with no primitive or one.
template <Kind Primitives>
void write_lone_root(U32 root, Out<u32> nodes, In<float> coordinates) {
  const Tree<Primitives, u32> tree{nodes, coordinates};
  StructVar<Box<float>> box(empty_box());
  when(coordinates.size() != 0, [&] { box.set(tree.leaf_box(0U)); });
  tree.store(root, std::array{box.get(), empty_box()});
  tree.store(root, std::array<U32, 2>{select(coordinates.size() != 0, leaf_bit, no_child), no_child});
}

void make_lone_root(const Call& call, const detail::RawBvh& tree) {
  visit_kind(tree, [&]<Kind Primitives> {
    for_each_item(call, {"bvh_root", 1}, write_lone_root<Primitives>, tree.nodes, tree.coordinates);
  });
}

View<const u64> sorted_keys(const Call& call, const View<const Point>& centres) {
  const View<const Box<float>> bounds = transform_reduce(
      call.stream, centres,
      [](auto centre) { return select(isfinite(centre.x), Box<F32>{centre, centre}, empty_box()); },
      [](auto a, auto b) { return unite(a, b); }, empty_box<float>());
  const View<u64> keys = scratch<u64>(call, centres.size());
  for_each_item(call, {"bvh_keys", keys.size()}, make_key, centres, bounds, number_bits(keys.size()), keys);
  sort(call.stream, keys);
  return keys;
}

detail::RawBvh build(Stream& stream, const Source& source, const BvhOptions& options) {
  const Call call(stream, "Bvh");
  const std::size_t count = source.count(call);
  if (count > most_primitives)
    reject("Bvh: expected at most {} primitives, but got {}", most_primitives, count);
  detail::RawBvh tree{scratch<u32>(call, node_words * (std::max<std::size_t>(count, 2) - 1)),
                      scratch<float>(call, count * static_cast<u32>(source.kind)), static_cast<u32>(count),
                      source.kind == Kind::triangles};
  tree.scene = make_scene(call, tree);
  const View<const Point> centres = source.copy(call, tree, true);
  if (count < 2) {
    make_lone_root(call, tree);
  } else {
    (options.preset == BvhPreset::fast_build ? link_by_keys : link_by_clustering)(call, tree,
                                                                                  sorted_keys(call, centres));
  }
  build_scene(call, tree);
  return tree;
}

void refit(Stream& stream, const detail::RawBvh& tree, const Source& source) {
  const Call call(stream, "refit");
  call.require_on_device("the tree", tree.nodes.raw());
  const bool of_triangles = source.kind == Kind::triangles;
  if (const std::size_t count = source.count(call);
      count != tree.count || of_triangles != tree.of_triangles) {
    const auto name = [](bool triangles) { return triangles ? "triangles" : "boxes"; };
    reject("refit: expected the {} {} of the build, but got {} {}", tree.count, name(tree.of_triangles),
           count, name(of_triangles));
  }
  source.copy(call, tree, false);
  (tree.count < 2 ? make_lone_root : refit_nodes)(call, tree);
  build_scene(call, tree);
}

/// The areas of a node's children, over that of the root.
void share_of_cost(U32 node, In<u32> nodes, In<float> coordinates, Out<float> shares) {
  const Tree<Kind::boxes> tree{nodes, coordinates};
  const F32 whole = half_area(tree.node_box(0U));
  F32 share = cast<float>(node == 0);
  for (const Box<F32>& box : tree.boxes(node))
    share += select(box.low.x < box.high.x, half_area(box) / whole, 0.0F);
  shares[node] = share;
}

}  // namespace
}  // namespace ops::bvh

using ops::bvh::Kind;

Bvh::Bvh(Stream& stream, const View<const Vec3<float>>& vertices, const View<const Triangle>& triangles,
         const BvhOptions& options)
    : raw_(ops::bvh::build(stream, {.vertices = vertices, .triangles = triangles, .kind = Kind::triangles},
                           options)) {}

Bvh::Bvh(Stream& stream, const View<const Box<float>>& boxes, const BvhOptions& options)
    : raw_(ops::bvh::build(stream, {.boxes = boxes, .kind = Kind::boxes}, options)) {}

void Bvh::refit(Stream& stream, const View<const Vec3<float>>& vertices,
                const View<const Triangle>& triangles) {
  ops::bvh::refit(stream, raw_, {.vertices = vertices, .triangles = triangles, .kind = Kind::triangles});
}

void Bvh::refit(Stream& stream, const View<const Box<float>>& boxes) {
  ops::bvh::refit(stream, raw_, {.boxes = boxes, .kind = Kind::boxes});
}

Scalar<float> Bvh::cost(Stream& stream) const {
  using namespace ops;
  using namespace ops::bvh;
  const Call call(stream, "cost");
  call.require_on_device("the tree", raw_.nodes.raw());
  call.moves(raw_.nodes.raw());
  const View<float> shares = scratch<float>(call, raw_.nodes.size() / node_words);
  for_each_item(call, {"bvh_cost", shares.size()}, share_of_cost, raw_.nodes, raw_.coordinates, shares);
  return reduce(stream, shares, plus);
}

}  // namespace anywarp
