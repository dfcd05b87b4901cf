// Meister and Bittner's locally ordered clustering. Clusters stand in Morton order, and in each round those
// merge that are each other's nearest among a few neighbours.
//
// Here the rounds run within fixed groups, until a fixed share of each is left for the next level. So every
// count is known beforehand: the host waits for nothing, no group waits for another, and nodes get their
// numbers with no atomics.

#include "anywarp/collectives.hpp"
#include "ops/bvh/builders.hpp"

namespace anywarp::ops::bvh {
namespace {

template <class F, class U>
struct Cluster {
  Box<F> box;
  U child;
  /// The number of nodes above its deepest leaf.
  U height;
};
using PlainCluster = Cluster<float, u32>;
using TracedCluster = Element<PlainCluster>;

/// On Sponza and the Stanford bunny, larger groups and more neighbours give trees that are no cheaper.
constexpr u32 largest_group = 256;
/// A cluster looks at so many neighbours on each side.
constexpr u32 radius = 8;
/// A level leaves one cluster in so many.
constexpr u32 shrinkage = 8;
/// The most rounds in which a group must halve, which bounds the time. A scanned model takes about two, and a
/// building's long rows of like triangles up to eight.
constexpr u32 rounds_to_halve = 12;
/// A cluster this high merges only in a hurry. Each such round halves a group, which bounds the depth.
constexpr u32 free_height = most_depth - std::countr_zero(most_primitives) - std::countr_zero(shrinkage);

/// Whether all clusters must now merge in pairs, to be done in time.
Value<bool> must_hurry(const U32& count, const U32& kept, const U32& rounds_left) {
  return count > kept << min(rounds_left - 1, 16U);
}

template <Kind Primitives>
TracedCluster merge_into(const Tree<Primitives, u32>& tree, const U32& node, const TracedCluster& earlier,
                         const TracedCluster& later) {
  tree.store(node, std::array{earlier.box, later.box});
  tree.store(node, std::array{earlier.child, later.child});
  return {unite(earlier.box, later.box), node, max(earlier.height, later.height) + 1};
}

/// Orders a cluster's neighbours. The low bits of the area give way to where the neighbour is, so that equal
/// boxes pair off: an even cluster prefers the next, and an odd one the one before.
U32 rank_of(const F32& area, u32 distance, const U32& is_second_choice) {
  return (bit_cast<u32>(area) & 0x7FFFFFE0U) | (2 * (distance - 1) + is_second_choice);
}

U32 neighbour_of(const U32& cluster, const U32& rank) {
  const U32 distance = rank % 32 / 2 + 1;
  return select((cluster ^ rank) % 2 == 0, cluster + distance, cluster - distance);
}

/// A block's clusters, one for each thread. Endless boxes stand around them, and are nobody's nearest.
class Group {
 public:
  Group(const U32& count, const std::function<TracedCluster()>& load_own)
      : count_(count), clusters_(block_size() + 2 * radius), words_(2 * block_size()) {
    when(me_ < 2 * radius,
         [&] { clusters_.store(select(me_ < radius, me_, me_ + block_size()), endless()); });
    when(me_ < count, [&] { put(me_, load_own()); }).otherwise([&] { put(me_, endless()); });
    sync_block();
  }

  U32 count() const { return count_; }
  TracedCluster at(const U32& place) const { return clusters_.load(place + radius); }

  /// One round, which leaves at least `kept`. `merge(earlier, later, rank)` gives the cluster for a pair.
  template <class Merge>
  void shrink(const U32& kept, const Value<bool>& hurries, Merge merge) {
    const Span<u32> partners = words_;
    const Span<u32> ends_so_far = words_.from(block_size());
    const TracedCluster own = at(me_);
    Var<u32> wanted = me_ ^ 1;
    when(me_ < count_ && !hurries, [&] { wanted = nearest(own.box); });
    partners[me_] = wanted;
    sync_block();

    const U32 partner = min(wanted, block_size() - 1);
    const TracedCluster other = at(partner);
    const Value<bool> is_paired = me_ < count_ && wanted < count_ && partners[partner] == me_ &&
                                  (hurries || max(own.height, other.height) < free_height);
    const U32 ends = block_inclusive_scan(cast<u32>(is_paired && partner < me_), plus);
    ends_so_far[me_] = ends;
    sync_block();

    // The earlier of a pair stays, and takes in the later.
    const U32 most_merges = count_ - kept;
    const U32 rank = ends_so_far[max(me_, partner)] - 1;
    const Value<bool> merges = is_paired && rank < most_merges;
    const U32 place = me_ - min(ends, most_merges);
    const U32 left = count_ - min(ends_so_far[block_size() - 1], most_merges);
    when(merges && me_ < partner, [&] { put(place, merge(own, other, rank)); });
    when(!merges && me_ < count_, [&] { put(place, own); });
    when(me_ >= left && me_ < count_, [&] { put(me_, endless()); });
    count_ = left;
    sync_block();
  }

 private:
  static TracedCluster endless() {
    return {{{-infinity, -infinity, -infinity}, {infinity, infinity, infinity}}, no_child, 0};
  }

  void put(const U32& place, const TracedCluster& cluster) const { clusters_.store(place + radius, cluster); }

  U32 nearest(const Box<F32>& own) const {
    U32 best = ~0U;
    for (u32 distance = 1; distance <= radius; ++distance) {
      const auto area_with = [&](u32 offset) {
        return half_area(unite(own, clusters_.load(me_ + offset).box));
      };
      best = min(best, rank_of(area_with(radius + distance), distance, me_ % 2));
      best = min(best, rank_of(area_with(radius - distance), distance, 1 - me_ % 2));
    }
    return neighbour_of(me_, best);
  }

  U32 me_ = thread_id();
  Var<u32> count_;
  Shared<PlainCluster> clusters_;
  Shared<u32> words_;
};

/// A block shrinks its group to `kept` clusters in at most `rounds`. The first level has `keys`, and the
/// others `clusters`. Nodes are numbered downward from `first_node`, so that the root gets 0.
template <Kind Primitives>
void cluster_kernel(Out<u32> nodes, In<float> coordinates, In<u64> keys, U32 bits, In<PlainCluster> clusters,
                    U32 count, U32 kept, U32 rounds, U32 first_node, Out<PlainCluster> survivors) {
  const Tree<Primitives, u32> tree{nodes, coordinates};
  const U32 first = block_id() * block_size();
  const U32 given = min(count - first, block_size());
  Group group(given, [&] {
    StructVar<PlainCluster> own({empty_box(), no_child, 0});
    when(keys.size() != 0, [&] {
      const U32 primitive = number_in(keys[first + thread_id()], bits);
      own.set({tree.leaf_box(primitive), leaf_bit | primitive, 0});
    }).otherwise([&] { own.set(clusters[first + thread_id()]); });
    return own.get();
  });

  Var<u32> rounds_left = rounds;
  while_loop([&] { return group.count() > kept; },
             [&] {
               const U32 next_node =
                   first_node - block_id() * (block_size() - kept) - (given - group.count());
               group.shrink(kept, must_hurry(group.count(), kept, rounds_left--),
                            [&](auto earlier, auto later, const U32& rank) {
                              return merge_into(tree, next_node - rank, earlier, later);
                            });
             });
  when(thread_id() < group.count(),
       [&] { survivors.store(block_id() * kept + thread_id(), group.at(thread_id())); });
}

}  // namespace

void link_by_clustering(const Call& call, const detail::RawBvh& tree, const View<const u64>& keys) {
  const u32 size = std::bit_floor(fit_block(call, largest_group));
  View<const PlainCluster> clusters = scratch<PlainCluster>(call, 0);
  for (u32 count = tree.count; count > 1; count = clusters.size()) {
    const u32 kept = count > size ? size / shrinkage : 1;
    const u32 rounds = rounds_to_halve * std::countr_zero(std::min(std::bit_ceil(count), size) / kept);
    const View<const u64> level_keys = clusters.empty() ? keys : keys.slice(0, 0);
    const View<PlainCluster> survivors =
        scratch<PlainCluster>(call, count / size * kept + std::min(count % size, kept));
    visit_kind(tree, [&]<Kind Primitives> {
      launch(call, {"bvh_cluster", size, ceil_div(count, size)}, cluster_kernel<Primitives>,
             for_kernel(tree.nodes), Typed<const float>{tree.coordinates.raw()}, for_kernel(level_keys),
             for_kernel(number_bits(tree.count)), for_kernel(clusters), for_kernel(count), for_kernel(kept),
             for_kernel(rounds), for_kernel(count - 2), for_kernel(survivors));
    });
    clusters = survivors;
  }
}

}  // namespace anywarp::ops::bvh
