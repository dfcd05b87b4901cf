#include <cublas_v2.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <memory>
#include <stdexcept>

#include "peers.hpp"

namespace bench {
namespace {

void check(int status) {
  if (status != 0) throw std::runtime_error("the peer failed with status " + std::to_string(status));
}

template <class T>
std::shared_ptr<T> on_card(std::size_t count, const void* host = nullptr) {
  T* memory = nullptr;
  check(cudaMalloc(&memory, count * sizeof(T)));
  if (host != nullptr) check(cudaMemcpy(memory, host, count * sizeof(T), cudaMemcpyHostToDevice));
  return {memory, cudaFree};
}

bool select_card(const std::string& name) {
  int count = 0;
  if (cudaGetDeviceCount(&count) != cudaSuccess) return false;
  for (int card = 0; card < count; ++card) {
    cudaDeviceProp properties;
    check(cudaGetDeviceProperties(&properties, card));
    if (name == properties.name) return cudaSetDevice(card) == cudaSuccess;
  }
  return false;
}

Peer timed(std::string name, std::function<void()> call, std::function<void()> prepare = [] {}) {
  constexpr std::size_t flush_bytes = 256 << 20;
  const auto event = [] {
    cudaEvent_t made = nullptr;
    check(cudaEventCreate(&made));
    return std::shared_ptr<CUevent_st>(made, cudaEventDestroy);
  };
  return {std::move(name), [=, flush = on_card<char>(flush_bytes), start = event(), end = event()] {
            prepare();
            check(cudaMemsetAsync(flush.get(), 0, flush_bytes));
            check(cudaEventRecord(start.get()));
            call();
            check(cudaEventRecord(end.get()));
            check(cudaEventSynchronize(end.get()));
            float milliseconds = 0;
            check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
            return milliseconds * 1e-3;
          }};
}

/// `call(scratch, bytes, input, output, count)`, in CUB's manner.
template <class T, class Call>
Peer cub_peer(const void* host, std::size_t count, Call call) {
  const auto input = on_card<T>(count, host);
  const auto output = on_card<T>(count);
  const int items = static_cast<int>(count);
  std::size_t bytes = 0;
  check(call(nullptr, bytes, input.get(), output.get(), items));
  const std::string name = "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." +
                           std::to_string(CUB_MINOR_VERSION) + "." + std::to_string(CUB_SUBMINOR_VERSION);
  return timed(name, [=, scratch = on_card<char>(bytes)]() mutable {
    check(call(scratch.get(), bytes, input.get(), output.get(), items));
  });
}

Peer axpy_peer(const void* host_x, const void* host_y, std::size_t count) {
  cublasHandle_t made = nullptr;
  check(cublasCreate(&made));
  const std::shared_ptr<cublasContext> blas(made, cublasDestroy);
  int version = 0;
  check(cublasGetVersion(made, &version));
  const auto x = on_card<float>(count, host_x);
  const auto fresh_y = on_card<float>(count, host_y);
  const auto y = on_card<float>(count);
  return timed(
      "cuBLAS " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
          std::to_string(version % 100),
      [=] {
        const float a = 2;
        check(cublasSaxpy(blas.get(), static_cast<int>(count), &a, x.get(), 1, y.get(), 1));
      },
      [=] {
        check(cudaMemcpyAsync(y.get(), fresh_y.get(), count * sizeof(float), cudaMemcpyDeviceToDevice));
      });
}

}  // namespace

Peer make_peer(PeerCall call, const std::string& card, const void* first, const void* second,
               std::size_t count) {
  if (!select_card(card)) return {};
  const auto scan = [](auto&&... arguments) { return cub::DeviceScan::InclusiveSum(arguments...); };
  const auto sort = [](auto&&... arguments) { return cub::DeviceRadixSort::SortKeys(arguments...); };
  switch (call) {
    case PeerCall::axpy_f32: return axpy_peer(first, second, count);
    case PeerCall::max_f32:
      return cub_peer<float>(first, count,
                             [](auto&&... arguments) { return cub::DeviceReduce::Max(arguments...); });
    case PeerCall::scan_u32: return cub_peer<unsigned>(first, count, scan);
    case PeerCall::scan_f32: return cub_peer<float>(first, count, scan);
    case PeerCall::sort_u32: return cub_peer<unsigned>(first, count, sort);
    case PeerCall::sort_u64: return cub_peer<unsigned long long>(first, count, sort);
    case PeerCall::sort_pairs_u32: break;
  }
  const auto values = on_card<unsigned>(count, second);
  const auto sorted = on_card<unsigned>(count);
  return cub_peer<unsigned>(
      first, count, [=](void* scratch, std::size_t& bytes, unsigned* in, unsigned* out, int items) {
        return cub::DeviceRadixSort::SortPairs(scratch, bytes, in, out, values.get(), sorted.get(), items);
      });
}

}  // namespace bench
