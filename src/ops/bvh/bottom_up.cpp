// Passes from the leaves to the root. Of the two threads that reach a node, the first ends and the second
// goes on, so none waits for another.

#include "ops/bvh/builders.hpp"

namespace anywarp::ops::bvh {
namespace {

constexpr AtomicOptions hand_over{.order = MemoryOrder::acquire_release};

/// Topology and boxes in one pass, after Apetrei. As Karras has it, a left child takes the number of its last
/// key and a right child that of its first.
template <Kind Primitives>
struct LinkByKeys {
  template <class Side, class U = Val<Side, u32>>
  static void run(const U& leaf, Memory<Side, u32> nodes, Memory<Side, const float> coordinates,
                  Memory<Side, const u64> keys, const U& bits, Memory<Side, u32> far_ends) {
    const Tree<Side, Primitives, u32> tree{nodes, coordinates};
    const U last_key = cast<u32>(keys.size()) - 1;
    Mut<Side, u32> first = leaf;
    Mut<Side, u32> last = leaf;
    const auto gap_after = [&](const U& i) { return keys[i] ^ keys[min(i + 1, last_key)]; };
    const auto is_left_child = [&] {
      return first == 0 || (last != last_key && gap_after(last) < gap_after(max(U(first), U(1U)) - 1));
    };
    const auto child = [&](const U& number, const auto& is_leaf) {
      return select(is_leaf, leaf_bit | number_in<Side>(keys[number], bits), number);
    };

    Mut<Side, bool> is_left = is_left_child();
    Mut<Side, bool> climbs = true;
    while_loop(
        [&] { return climbs; },
        [&] {
          const U split = select(is_left, U(last), first - 1);
          const U siblings_end =
              atomic_exchange(far_ends[split], select(is_left, first, last) + 1, hand_over);
          climbs = siblings_end != 0;
          when(climbs, [&] {
            when(is_left, [&] { last = siblings_end - 1; }).otherwise([&] { first = siblings_end - 1; });
            climbs = first != 0 || last != last_key;
            is_left = is_left_child();
            const U node = select(is_left && climbs, last, first);
            const std::array children{child(split, first == split), child(split + 1, last == split + 1)};
            tree.store(node, children);
            tree.store(node, std::array{tree.child_box(children[0]), tree.child_box(children[1])});
          });
        });
  }
};

struct FindParents {
  template <class Side, class U = Val<Side, u32>>
  static void run(const U& node, Memory<Side, const u32> nodes, Memory<Side, u32> parents,
                  Memory<Side, u32> arrivals) {
    arrivals[node] = 0;
    for (const U& child : nodes.template load_vector<2>(node * node_words + children_word))
      when(child < leaf_bit, [&] { parents[child] = node; });
  }
};

/// Threads start at the nodes that have two leaves.
template <Kind Primitives>
struct Refit {
  template <class Side, class U = Val<Side, u32>>
  static void run(const U& start, Memory<Side, u32> nodes, Memory<Side, const float> coordinates,
                  Memory<Side, const u32> parents, Memory<Side, u32> arrivals) {
    const Tree<Side, Primitives, u32> tree{nodes, coordinates};
    const auto leaves_of = [&](const U& node) {
      const auto children = tree.children(node);
      return children[0] / leaf_bit + children[1] / leaf_bit;
    };
    Mut<Side, u32> node = start;
    Mut<Side, bool> climbs = leaves_of(start) == 2;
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
};

}  // namespace

void link_by_keys(const Call& call, const detail::RawBvh& tree, const View<const u64>& keys) {
  const View<u32> far_ends = scratch<u32>(call, tree.count - 1);
  call.state.zero(far_ends.raw());
  visit_kind(tree, [&]<Kind Primitives> {
    for_each_item<LinkByKeys<Primitives>>(call, {"bvh_link", tree.count}, tree.nodes,
                                          read_only(tree.coordinates), keys, number_bits(tree.count),
                                          far_ends);
  });
}

void refit_nodes(const Call& call, const detail::RawBvh& tree) {
  const u32 count = tree.count - 1;
  const View<u32> parents = scratch<u32>(call, count);
  const View<u32> arrivals = scratch<u32>(call, count);
  for_each_item<FindParents>(call, {"bvh_parents", count}, read_only(tree.nodes), parents, arrivals);
  visit_kind(tree, [&]<Kind Primitives> {
    for_each_item<Refit<Primitives>>(call, {"bvh_refit", count}, tree.nodes, read_only(tree.coordinates),
                                     read_only(parents), arrivals);
  });
}

}  // namespace anywarp::ops::bvh
