// Passes from the leaves to the root. Of the two threads that reach a node, the first ends and the second
// goes on, so none waits for another.

#include "ops/bvh/builders.hpp"

namespace anywarp::ops::bvh {
namespace {

constexpr AtomicOptions hand_over{.order = MemoryOrder::acquire_release};

/// Half of the threads end at each level, so most of a warp's lanes would idle.
Items climbs_from(const char* name, u32 count) { return {.name = name, .count = count, .is_sparse = true}; }

/// Makes the nodes and their boxes in one pass, after Apetrei. As Karras has it, a left child takes the
/// number of its last key and a right child that of its first.
template <Kind Primitives>
void link_from_leaf(U32 leaf, Out<u32> nodes, In<float> coordinates, In<u64> keys, U32 bits,
                    Out<u32> far_ends) {
  const Tree<Primitives, u32> tree{nodes, coordinates};
  const U32 last_key = cast<u32>(keys.size()) - 1;
  Var<u32> first = leaf;
  Var<u32> last = leaf;
  const auto gap_after = [&](const U32& i) { return keys[i] ^ keys[min(i + 1, last_key)]; };
  const auto is_left_child = [&] {
    return first == 0 || (last != last_key && gap_after(last) < gap_after(max(first, 1U) - 1));
  };
  const auto child = [&](const U32& number, const auto& is_leaf) {
    return select(is_leaf, leaf_bit | number_in(keys[number], bits), number);
  };

  Var<bool> is_left = is_left_child();
  Var<bool> climbs = true;
  while_loop([&] { return climbs; },
             [&] {
               const U32 split = select(is_left, last, first - 1);
               const U32 siblings_end =
                   atomic_exchange(far_ends[split], select(is_left, first, last) + 1, hand_over);
               climbs = siblings_end != 0;
               when(climbs, [&] {
                 when(is_left, [&] { last = siblings_end - 1; }).otherwise([&] { first = siblings_end - 1; });
                 climbs = first != 0 || last != last_key;
                 is_left = is_left_child();
                 const U32 node = select(is_left && climbs, last, first);
                 const std::array children{child(split, first == split), child(split + 1, last == split + 1)};
                 tree.store(node, children);
                 tree.store(node, std::array{tree.child_box(children[0]), tree.child_box(children[1])});
               });
             });
}

void note_parent(U32 node, In<u32> nodes, Out<u32> parents, Out<u32> arrivals) {
  arrivals[node] = 0;
  for (const U32& child : nodes.load_vector<2>(node * node_words + children_word))
    when(child < leaf_bit, [&] { parents[child] = node; });
}

/// Threads start at the nodes that have two leaves.
template <Kind Primitives>
void refit_from_node(U32 start, Out<u32> nodes, In<float> coordinates, In<u32> parents, Out<u32> arrivals) {
  const Tree<Primitives, u32> tree{nodes, coordinates};
  const auto leaves_of = [&](const U32& node) {
    const auto children = tree.children(node);
    return children[0] / leaf_bit + children[1] / leaf_bit;
  };
  Var<u32> node = start;
  Var<bool> climbs = leaves_of(start) == 2;
  while_loop([&] { return climbs; },
             [&] {
               const auto children = tree.children(node);
               tree.store(node, std::array{tree.child_box(children[0]), tree.child_box(children[1])});
               climbs = node != 0;
               when(climbs, [&] {
                 node = parents[node];
                 when(leaves_of(node) == 0,
                      [&] { climbs = atomic_exchange(arrivals[node], 1U, hand_over) != 0; });
               });
             });
}

}  // namespace

void link_by_keys(const Call& call, const detail::RawBvh& tree, const View<const u64>& keys) {
  const View<u32> far_ends = scratch<u32>(call, tree.count - 1);
  call.state.zero(far_ends.raw());
  visit_kind(tree, [&]<Kind Primitives> {
    for_each_item(call, climbs_from("bvh_link", tree.count), link_from_leaf<Primitives>, tree.nodes,
                  tree.coordinates, keys, number_bits(tree.count), far_ends);
  });
}

void refit_nodes(const Call& call, const detail::RawBvh& tree) {
  const u32 count = tree.count - 1;
  const View<u32> parents = scratch<u32>(call, count);
  const View<u32> arrivals = scratch<u32>(call, count);
  for_each_item(call, {"bvh_parents", count}, note_parent, tree.nodes, parents, arrivals);
  visit_kind(tree, [&]<Kind Primitives> {
    for_each_item(call, climbs_from("bvh_refit", count), refit_from_node<Primitives>, tree.nodes,
                  tree.coordinates, parents, arrivals);
  });
}

}  // namespace anywarp::ops::bvh
