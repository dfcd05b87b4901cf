// CUB's calls that read their input once.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_partition.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

#include "card.cuh"

namespace bench {
namespace {

struct Odd {
  __device__ bool operator()(unsigned x) const { return x % 2 == 1; }
};

Peer maximum(const PeerInputs& inputs) {
  return cub_peer<float>(inputs, [](auto&&... arguments) { return cub::DeviceReduce::Max(arguments...); });
}

template <class T>
Peer scan(const PeerInputs& inputs) {
  return cub_peer<T>(inputs, [](auto&&... arguments) { return cub::DeviceScan::InclusiveSum(arguments...); });
}

Peer compact(const PeerInputs& inputs) {
  return cub_peer<unsigned>(
      inputs, [found = OnCard<int>(1)](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
        return cub::DeviceSelect::If(scratch, bytes, in, out, found.get(), count, Odd{});
      });
}

Peer compact_flagged(const PeerInputs& inputs) {
  return cub_peer<unsigned>(inputs, [flags = OnCard<unsigned char>(inputs[1]), found = OnCard<int>(1)](
                                        void* scratch, std::size_t& bytes, auto in, auto out, int count) {
    return cub::DeviceSelect::Flagged(scratch, bytes, in, flags.get(), out, found.get(), count);
  });
}

/// It leaves the second part backwards, which saves it a reading of the input.
Peer partition(const PeerInputs& inputs) {
  return cub_peer<unsigned>(
      inputs, [found = OnCard<int>(1)](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
        return cub::DevicePartition::If(scratch, bytes, in, out, found.get(), count, Odd{});
      });
}

Peer unique(const PeerInputs& inputs) {
  return cub_peer<unsigned>(
      inputs, [found = OnCard<int>(1)](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
        return cub::DeviceSelect::Unique(scratch, bytes, in, out, found.get(), count);
      });
}

Peer run_lengths(const PeerInputs& inputs) {
  return cub_peer<unsigned>(inputs, [lengths = OnCard<unsigned>(inputs[0].count), found = OnCard<int>(1)](
                                        void* scratch, std::size_t& bytes, auto in, auto out, int count) {
    return cub::DeviceRunLengthEncode::Encode(scratch, bytes, in, out, lengths.get(), found.get(), count);
  });
}

Peer reduce_by_key(const PeerInputs& inputs) {
  const OnCard<unsigned> values(inputs[1]), totals(values.count);
  return cub_peer<unsigned>(
      inputs, [=, found = OnCard<int>(1)](void* scratch, std::size_t& bytes, auto in, auto out, int count) {
        return cub::DeviceReduce::ReduceByKey(scratch, bytes, in, out, values.get(), totals.get(),
                                              found.get(), cuda::std::plus<>(), count);
      });
}

Peer segmented_reduce(const PeerInputs& inputs) {
  return cub_peer<unsigned>(
      inputs, [offsets = OnCard<int>(inputs[1])](void* scratch, std::size_t& bytes, auto in, auto out, int) {
        return cub::DeviceSegmentedReduce::Sum(scratch, bytes, in, out, offsets.count - 1, offsets.get(),
                                               offsets.get() + 1);
      });
}

/// It takes each element's segment, since CUB has no scan by offsets.
Peer segmented_scan(const PeerInputs& inputs) {
  return cub_peer<unsigned>(inputs, [keys = OnCard<int>(inputs[1])](void* scratch, std::size_t& bytes,
                                                                    auto in, auto out, int count) {
    return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, keys.get(), in, out, count);
  });
}

template <class T, class Level>
Peer even_histogram(const PeerInputs& inputs, Level low, Level high) {
  return cub_peer(
      [=, samples = OnCard<T>(inputs[0]), counts = OnCard<unsigned>(256)](void* scratch, std::size_t& bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples.get(), counts.get(),
                                                   counts.count + 1, low, high, samples.count);
      });
}

Peer given_histogram(const PeerInputs& inputs) {
  const OnCard<float> samples(inputs[0]), edges(inputs[1]);
  return cub_peer([=, counts = OnCard<unsigned>(edges.count - 1)](void* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramRange(scratch, bytes, samples.get(), counts.get(), edges.count,
                                                edges.get(), samples.count);
  });
}

}  // namespace

PeerTable streaming_peers() {
  return {
      {"max/f32", maximum},
      {"scan/u32", scan<unsigned>},
      {"scan/f32", scan<float>},
      {"compact/u32", compact},
      {"compact-flagged/u32", compact_flagged},
      {"partition/u32", partition},
      {"unique/u32", unique},
      {"run-lengths/u32", run_lengths},
      {"reduce-by-key/u32", reduce_by_key},
      {"segmented-reduce/u32", segmented_reduce},
      {"segmented-scan/u32", segmented_scan},
      {"histogram/u8",
       [](const PeerInputs& inputs) { return even_histogram<unsigned char>(inputs, 0, 256); }},
      {"histogram/f32", [](const PeerInputs& inputs) { return even_histogram<float>(inputs, -1.0F, 1.0F); }},
      {"histogram-given/f32", given_histogram}};
}

}  // namespace bench
