// CUB's sorts and merges.

#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "card.cuh"

namespace bench {
namespace {

struct Less {
  __device__ bool operator()(unsigned a, unsigned b) const { return a < b; }
};

template <class T>
Peer sort(const PeerInputs& inputs) {
  return cub_peer<T>(inputs,
                     [](auto&&... arguments) { return cub::DeviceRadixSort::SortKeys(arguments...); });
}

Peer sort_pairs(const PeerInputs& inputs) {
  const OnCard<unsigned> values(inputs[1]), sorted(values.count);
  return cub_peer<unsigned>(inputs, [=](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, in, out, values.get(), sorted.get(), count);
  });
}

Peer merge_sort(const PeerInputs& inputs) {
  return cub_peer<unsigned>(
      inputs, [](auto&&... arguments) { return cub::DeviceMergeSort::SortKeysCopy(arguments..., Less{}); });
}

Peer merge_sort_pairs(const PeerInputs& inputs) {
  const OnCard<unsigned> values(inputs[1]), sorted(values.count);
  return cub_peer<unsigned>(inputs, [=](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
    return cub::DeviceMergeSort::SortPairsCopy(scratch, bytes, in, values.get(), out, sorted.get(), count,
                                               Less{});
  });
}

/// Of the input's two halves.
Peer merge(const PeerInputs& inputs) {
  return cub_peer<unsigned>(inputs, [](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
    return cub::DeviceMerge::MergeKeys(scratch, bytes, in, count / 2, in + count / 2, count - count / 2, out,
                                       Less{});
  });
}

Peer segmented_sort(const PeerInputs& inputs) {
  return cub_peer<unsigned>(inputs, [offsets = OnCard<int>(inputs[1])](void* scratch, std::size_t& bytes,
                                                                       auto in, auto out, int count) {
    return cub::DeviceSegmentedSort::SortKeys(scratch, bytes, in, out, count, offsets.count - 1,
                                              offsets.get(), offsets.get() + 1);
  });
}

}  // namespace

PeerTable sorting_peers() {
  return {{"sort/u32", sort<unsigned>},   {"sort/u64", sort<unsigned long long>},
          {"sort/f32", sort<float>},      {"sort-pairs/u32", sort_pairs},
          {"merge-sort/u32", merge_sort}, {"merge-sort-pairs/u32", merge_sort_pairs},
          {"merge/u32", merge},           {"segmented-sort/u32", segmented_sort}};
}

}  // namespace bench
