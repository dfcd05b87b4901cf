// The clustering of cluster.cpp, with each group on one core.

#include "base/vectorised.hpp"
#include "ops/bvh/cluster.hpp"

namespace anywarp::ops::bvh {
namespace {

/// An array for each coordinate, so that the search for neighbours is vectorised.
class Group {
 public:
  u32 count = 0;

  Box<float> box(std::size_t i) const {
    return {{ends_[0][i], ends_[1][i], ends_[2][i]}, {ends_[3][i], ends_[4][i], ends_[5][i]}};
  }
  PlainCluster at(u32 i) const { return {box(i), children_[i], heights_[i]}; }

  void put(u32 i, const PlainCluster& cluster) {
    const auto& [low, high] = cluster.box;
    std::tie(ends_[0][i], ends_[1][i], ends_[2][i]) = std::tie(low.x, low.y, low.z);
    std::tie(ends_[3][i], ends_[4][i], ends_[5][i]) = std::tie(high.x, high.y, high.z);
    children_[i] = cluster.child;
    heights_[i] = cluster.height;
  }

  /// One round, which leaves at least `kept`. `merge(earlier, later)` gives the cluster for a pair.
  template <class Merge>
  void shrink(u32 kept, bool hurries, Merge merge) {
    find_partners(hurries ? 0 : radius);
    // Lists, since a branch for each cluster would be mispredicted.
    Row<u32> later;
    Row<u32> staying;
    u32 merges = 0;
    u32 left = 0;
    for (u32 i = 0; i < count; ++i) {
      const u32 partner = std::min(partners_[i], i);
      const bool may_grow = hurries || std::max(heights_[i], heights_[partner]) < free_height;
      const u32 ends =
          u32{may_grow} & u32{partner < i} & u32{partners_[partner] == i} & u32{merges < count - kept};
      later[merges] = staying[left] = i;
      merges += ends;
      left += 1 - ends;
    }
    for (const u32 i : std::span(later).first(merges)) put(partners_[i], merge(at(partners_[i]), at(i)));
    for (u32 i = 0; i < left; ++i) put(i, at(staying[i]));
    count = left;
  }

 private:
  /// The padding keeps rows out of each other's cache sets.
  template <class T>
  using Row = std::array<T, largest_group + 16>;

  /// With no reach, they pair off.
  ANYWARP_VECTORISED void find_partners(u32 reach) {
    const std::size_t size = count;
    Row<float> areas;
    std::fill_n(partners_.begin(), size, reach != 0 ? ~0U : 0);
    for (u32 distance = 1; distance <= reach && distance < size; ++distance) {
      for (std::size_t i = 0; i < size - distance; ++i) {
        areas[i] = half_area(unite(box(i), box(i + distance)));
        partners_[i] = std::min(partners_[i], rank_of(areas[i], distance, static_cast<u32>(i) % 2));
      }
      for (std::size_t i = distance; i < size; ++i)
        partners_[i] =
            std::min(partners_[i], rank_of(areas[i - distance], distance, 1 - static_cast<u32>(i) % 2));
    }
    for (u32 i = 0; i < size; ++i) partners_[i] = neighbour_of(i, partners_[i]);
  }

  std::array<Row<float>, 6> ends_;
  Row<u32> children_;
  Row<u32> heights_;
  Row<u32> partners_;
};

template <Kind Primitives>
void cluster_level(const Call& call, const detail::RawBvh& raw, const Level& level) {
  const Tree<Host, Primitives, u32> tree{for_host(call, raw.nodes),
                                         for_host(call, read_only(raw.coordinates))};
  const auto keys = for_host(call, level.keys);
  const auto clusters = for_host(call, level.clusters);
  const auto survivors = for_host(call, level.survivors);
  const u32 bits = number_bits(raw.count);
  parallel_for(ceil_div(level.count, level.group_size), [&](u32 index) {
    const u32 first = index * level.group_size;
    Group group;
    group.count = std::min(level.count - first, level.group_size);
    for (u32 i = 0; i < group.count; ++i) {
      const u32 primitive = keys.size() != 0 ? number_in<Host>(keys[first + i], bits) : 0;
      group.put(i, keys.size() != 0 ? PlainCluster{tree.leaf_box(primitive), leaf_bit | primitive, 0}
                                    : clusters[first + i]);
    }
    u32 node = level.first_node - index * (level.group_size - level.kept);
    const auto merge = [&](const PlainCluster& earlier, const PlainCluster& later) {
      return merge_into(tree, node--, earlier, later);
    };
    for (u32 rounds_left = level.rounds; group.count > level.kept; --rounds_left)
      group.shrink(level.kept, must_hurry(group.count, level.kept, rounds_left), merge);
    for (u32 i = 0; i < group.count; ++i) survivors[index * level.kept + i] = group.at(i);
  });
}

}  // namespace

void cluster_on_host(const Call& call, const detail::RawBvh& tree, const Level& level) {
  call.on_host([=](const Call& running) {
    visit_kind(tree, [&]<Kind Primitives> { cluster_level<Primitives>(running, tree, level); });
  });
}

}  // namespace anywarp::ops::bvh
