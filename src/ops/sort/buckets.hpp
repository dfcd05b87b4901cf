#pragma once

#include "ops/sort/radix.hpp"

// The kernels of the bucket sort, after Stehle and Jacobsen's hybrid radix sort. A level splits each bucket
// by the highest 8 bits of its range. Parts that fit in shared memory are set aside in groups, which one last
// launch sorts there, and the others are the next level's buckets. No order within a part is kept, so atomics
// rank the keys and no block waits for another.
//
// Inside these kernels a key is flipped, as `KeyOrder` says, and has at least 32 bits.

namespace anywarp::ops {

/// Keys `first` to `end`. A key's digit is `(key - low) >> shift`.
template <class Wide, class Narrow>
struct BucketOf {
  Wide low;
  Narrow shift;
  Narrow first;
  Narrow end;
  Narrow first_tile;
};
using StoredBucket = BucketOf<u64, u32>;

/// Neighbouring parts that are sorted together.
template <class T>
struct GroupOf {
  T first;
  T count;
  T in_spare;
};

/// The words that tell how much work there is.
enum Size : u8 { bucket_count, tile_count, size_words };

/// `LevelTables` inside a kernel, which may or may not change the list of buckets.
template <template <class> class Access>
struct LevelOf {
  Access<StoredBucket> buckets;
  /// The bucket of each tile.
  Access<u32> owners;
  Access<u32> sizes;
  /// For each bucket and digit its keys, and later where the next of them goes.
  Out<u32> counts;
  /// The least and the greatest key of each bucket.
  Out<Dynamic> extremes;
};
using Level = LevelOf<In>;
using NewLevel = LevelOf<Out>;

struct LevelTables {
  RawView buckets;
  RawView owners;
  RawView sizes;
  RawView counts;
  RawView extremes;
};

/// One level's tables, as a kernel's argument.
template <bool Changes>
struct LevelArgument {
  template <class T>
  using Listed = Typed<std::conditional_t<Changes, T, const T>>;

  const LevelTables& tables;

  auto parts() const {
    return std::tuple{Listed<StoredBucket>{tables.buckets}, Listed<u32>{tables.owners},
                      Listed<u32>{tables.sizes}, Typed<u32>{tables.counts}, Writes{tables.extremes}};
  }
  void key(Hash& hash) const { hash.add(tables.extremes.dtype); }
  auto declare() const {
    return std::apply(
        [](const auto&... part) { return std::conditional_t<Changes, NewLevel, Level>{part.declare()...}; },
        parts());
  }
  void bind(Bindings& bindings) const {
    std::apply([&](const auto&... part) { (part.bind(bindings), ...); }, parts());
  }
};

struct BucketPlan {
  /// A thread's keys when scattering, and those of a tile.
  u32 items;
  u32 tile_size;
  /// The most keys in a group.
  u32 capacity;
};

/// Makes all keys the one bucket of the first level, whose range is that of their type.
void first_bucket_kernel(const NewLevel& level, const Value<u32>& count, const Value<u32>& shift);

void count_buckets_kernel(BucketPlan plan, const Level& level, const Elements& keys, const Value<u64>& flip);

/// If the first bucket's keys share high bits, it narrows its range and asks for another count, in `recount`.
void narrow_bucket_kernel(const NewLevel& level, const Out<u32>& recount);

/// A block of `radix` threads takes a bucket, and lists its groups and the next level's buckets. A bucket of
/// one value gets that as its range.
void plan_buckets_kernel(BucketPlan plan, const NewLevel& level, const NewLevel& next,
                         const Out<GroupOf<u32>>& groups, const Out<u32>& group_count,
                         const Value<u32>& in_spare);

/// Moves keys to their parts. Where each part is one value, that is written straight to the output.
void scatter_buckets_kernel(BucketPlan plan, const Level& level, const Elements& from, const Elements& to,
                            const Elements& output, const Value<u64>& flip);

struct GroupPlan {
  /// An odd number for each thread.
  u32 items;
  /// A power of two for each thread.
  u32 bins;
};

/// `in_place` is the output, to be read. As one argument, Vulkan would fence every barrier for it.
void sort_groups_kernel(GroupPlan plan, const In<GroupOf<u32>>& groups, const In<u32>& group_count,
                        const Elements& spare, const Elements& in_place, const Elements& output,
                        const Value<u64>& flip);

/// Turns a key in memory into one in a kernel, and back.
inline Any flipped(const Any& key, const Value<u64>& flip) {
  const DType type = size_of(key.dtype()) == 8 ? DType::u64 : DType::u32;
  return cast(key, type) ^ cast(flip, type);
}

/// 1 in each thread that has a key of a tile. Given a constant, NVIDIA's Vulkan driver tests whether a warp's
/// atomics share an address, which takes several times as long as they do.
inline Value<u32> one_if_busy(const Value<u32>& count) { return thread_rank() < count; }

/// The shift that leaves one digit of `span`.
inline Value<u32> shift_to_fit(const Any& span) {
  return max(8 * size_of(span.dtype()) - countl_zero(span), radix_bits) - radix_bits;
}

/// The least of the first scalars, and the greatest of the second.
inline Pack widest_range(const Pack& a, const Pack& b) { return {min(a[0], b[0]), max(a[1], b[1])}; }

}  // namespace anywarp::ops
