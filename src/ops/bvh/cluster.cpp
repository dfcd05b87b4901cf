#include "ops/bvh/cluster.hpp"

#include "anywarp/collectives.hpp"

namespace anywarp::ops::bvh {
namespace {

using U = Value<u32>;
using TracedCluster = Element<PlainCluster>;

/// A block's clusters, one for each thread. Endless boxes stand around them, and are nobody's nearest.
class Group {
 public:
  Group(const U& count, const std::function<TracedCluster()>& load_own)
      : count_(count), clusters_(block_size() + 2 * radius), words_(2 * block_size()) {
    when(me_ < 2 * radius,
         [&] { clusters_.store(select(me_ < radius, me_, me_ + block_size()), endless()); });
    when(me_ < count, [&] { put(me_, load_own()); }).otherwise([&] { put(me_, endless()); });
    sync_block();
  }

  U count() const { return count_; }
  TracedCluster at(const U& place) const { return clusters_.load(place + radius); }

  /// One round, which leaves at least `kept`. `merge(earlier, later, rank)` gives the cluster for a pair.
  template <class Merge>
  void shrink(const U& kept, const Value<bool>& hurries, Merge merge) {
    const Span<u32> partners = words_;
    const Span<u32> ends_so_far = words_.from(block_size());
    const TracedCluster own = at(me_);
    Var<u32> wanted = me_ ^ 1;
    when(me_ < count_ && !hurries, [&] { wanted = nearest(own.box); });
    partners[me_] = wanted;
    sync_block();

    const U partner = min(wanted, block_size() - 1);
    const TracedCluster other = at(partner);
    const Value<bool> is_paired = me_ < count_ && wanted < count_ && partners[partner] == me_ &&
                                  (hurries || max(own.height, other.height) < free_height);
    const U ends = block_inclusive_scan(cast<u32>(is_paired && partner < me_), plus);
    ends_so_far[me_] = ends;
    sync_block();

    // The earlier of a pair stays, and takes in the later.
    const U most_merges = count_ - kept;
    const U rank = ends_so_far[max(me_, partner)] - 1;
    const Value<bool> merges = is_paired && rank < most_merges;
    const U place = me_ - min(ends, most_merges);
    const U left = count_ - min(ends_so_far[block_size() - 1], most_merges);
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

  void put(const U& place, const TracedCluster& cluster) const { clusters_.store(place + radius, cluster); }

  U nearest(const Box<Value<float>>& own) const {
    U best = ~0U;
    for (u32 distance = 1; distance <= radius; ++distance) {
      const auto area_with = [&](u32 offset) {
        return half_area(unite(own, clusters_.load(me_ + offset).box));
      };
      best = min(best, rank_of(area_with(radius + distance), distance, me_ % 2));
      best = min(best, rank_of(area_with(radius - distance), distance, 1 - me_ % 2));
    }
    return neighbour_of(me_, best);
  }

  U me_ = thread_id();
  Var<u32> count_;
  Shared<PlainCluster> clusters_;
  Shared<u32> words_;
};

template <Kind Primitives>
void cluster_kernel(Out<u32> nodes, In<float> coordinates, In<u64> keys, U bits, In<PlainCluster> clusters,
                    U count, U kept, U rounds, U first_node, Out<PlainCluster> survivors) {
  const Tree<dual::Kernel, Primitives, u32> tree{nodes, coordinates};
  const U first = block_id() * block_size();
  const U given = min(count - first, block_size());
  Group group(given, [&] {
    MutStruct<dual::Kernel, PlainCluster> own({empty_box<Value<float>>(), no_child, 0});
    when(keys.size() != 0, [&] {
      const U primitive = number_in<dual::Kernel>(keys[first + thread_id()], bits);
      own.set({tree.leaf_box(primitive), leaf_bit | primitive, 0});
    }).otherwise([&] { own.set(clusters[first + thread_id()]); });
    return own.get();
  });

  Var<u32> rounds_left = rounds;
  while_loop([&] { return group.count() > kept; },
             [&] {
               const U next_node = first_node - block_id() * (block_size() - kept) - (given - group.count());
               group.shrink(kept, must_hurry<U>(group.count(), kept, rounds_left--),
                            [&](auto earlier, auto later, const U& rank) {
                              return merge_into(tree, next_node - rank, earlier, later);
                            });
             });
  when(thread_id() < group.count(),
       [&] { survivors.store(block_id() * kept + thread_id(), group.at(thread_id())); });
}

void cluster_on_device(const Call& call, const detail::RawBvh& tree, const Level& level) {
  visit_kind(tree, [&]<Kind Primitives> {
    launch(call, {"bvh_cluster", level.group_size, ceil_div(level.count, level.group_size)},
           cluster_kernel<Primitives>, for_kernel(tree.nodes), for_kernel(read_only(tree.coordinates)),
           for_kernel(level.keys), for_kernel(number_bits(tree.count)), for_kernel(level.clusters),
           for_kernel(level.count), for_kernel(level.kept), for_kernel(level.rounds),
           for_kernel(level.first_node), for_kernel(level.survivors));
  });
}

}  // namespace

void link_by_clustering(const Call& call, const detail::RawBvh& tree, const View<const u64>& keys) {
  const u32 size = std::bit_floor(fit_block(call, largest_group));
  View<PlainCluster> clusters = scratch<PlainCluster>(call, 0);
  for (u32 count = tree.count; count > 1; count = clusters.size()) {
    const u32 kept = count > size ? size / shrinkage : 1;
    const Level level{
        .keys = clusters.empty() ? keys : keys.slice(0, 0),
        .clusters = clusters,
        .count = count,
        .group_size = size,
        .kept = kept,
        .rounds = rounds_to_halve * std::countr_zero(std::min(std::bit_ceil(count), size) / kept),
        .first_node = count - 2,
        .survivors = scratch<PlainCluster>(call, count / size * kept + std::min(count % size, kept))};
    (takes_host_side(call) ? cluster_on_host : cluster_on_device)(call, tree, level);
    clusters = level.survivors;
  }
}

}  // namespace anywarp::ops::bvh
