// Choosing the card and timing on it, and the peers that only move memory.

#include <cmath>

#include <cufft.h>

#include "card.cuh"

namespace bench {
namespace {

void copy(const OnCard<float>& from, const OnCard<float>& to) {
  check(cudaMemcpyAsync(to.get(), from.get(), from.count * sizeof(float), cudaMemcpyDeviceToDevice));
}

Peer axpy(const PeerInputs& inputs) {
  const OnCard<float> x(inputs[0]), fresh_y(inputs[1]), y(x.count);
  return blas_peer(
      [=, a = 2.0F](cublasHandle_t blas) { return cublasSaxpy(blas, x.count, &a, x.get(), 1, y.get(), 1); },
      [=] { copy(fresh_y, y); });
}

Peer transpose(const PeerInputs& inputs) {
  const OnCard<float> a(inputs[0]), b(a.count);
  const int n = static_cast<int>(std::sqrt(a.count));
  return blas_peer([=, one = 1.0F, zero = 0.0F](cublasHandle_t blas) {
    return cublasSgeam(blas, CUBLAS_OP_T, CUBLAS_OP_N, n, n, &one, a.get(), n, &zero, b.get(), n, b.get(), n);
  });
}

Peer device_copy(const PeerInputs& inputs) {
  const OnCard<float> from(inputs[0]), to(from.count);
  return timed("device copy", [=] { copy(from, to); });
}

/// The second input's count is the length of a line.
Peer fft(const PeerInputs& inputs) {
  const OnCard<cufftComplex> in(inputs[0]), out(inputs[0].count);
  const int length = static_cast<int>(inputs[1].count);
  const std::shared_ptr<cufftHandle> plan(new cufftHandle,
                                          [](cufftHandle* own) { cufftDestroy(*own), delete own; });
  check(cufftPlan1d(plan.get(), length, CUFFT_C2C, in.count / length));
  return timed("cuFFT " + std::to_string(CUFFT_VER_MAJOR) + "." + std::to_string(CUFFT_VER_MINOR),
               [=] { check(cufftExecC2C(*plan, in.get(), out.get(), CUFFT_FORWARD)); });
}

}  // namespace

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

Peer blas_peer(const std::function<int(cublasHandle_t)>& call, std::function<void()> prepare) {
  cublasHandle_t made = nullptr;
  check(cublasCreate(&made));
  int version = 0;
  check(cublasGetVersion(made, &version));
  return timed(
      "cuBLAS " + std::to_string(version / 10000) + "." + std::to_string(version / 100 % 100) + "." +
          std::to_string(version % 100),
      [call, blas = std::shared_ptr<cublasContext>(made, cublasDestroy)] { check(call(blas.get())); },
      std::move(prepare));
}

Peer timed(std::string name, std::function<void()> call, std::function<void()> prepare) {
  const auto event = [] {
    cudaEvent_t made = nullptr;
    check(cudaEventCreate(&made));
    return std::shared_ptr<CUevent_st>(made, cudaEventDestroy);
  };
  int card = 0;
  check(cudaGetDevice(&card));
  return {std::move(name), [=, flush = OnCard<char>(256 << 20), start = event(), end = event()] {
            check(cudaSetDevice(card));
            prepare();
            check(cudaMemsetAsync(flush.get(), 0, flush.count));
            check(cudaEventRecord(start.get()));
            call();
            check(cudaEventRecord(end.get()));
            check(cudaEventSynchronize(end.get()));
            float milliseconds = 0;
            check(cudaEventElapsedTime(&milliseconds, start.get(), end.get()));
            return milliseconds * 1e-3;
          }};
}

Peer make_peer(const std::string& call, const std::string& card, const PeerInputs& inputs) {
  if (!select_card(card)) return {};
  PeerTable peers{
      {"axpy/f32", axpy}, {"transpose/f32", transpose}, {"copy/f32", device_copy}, {"fft/c64", fft}};
  peers.merge(streaming_peers());
  peers.merge(sorting_peers());
  return peers.at(call)(inputs);
}

}  // namespace bench
