#pragma once

#include <cublas_v2.h>

#include <cub/version.cuh>
#include <map>
#include <memory>
#include <stdexcept>

#include "peers.hpp"

// What the peers share.

namespace bench {

using PeerTable = std::map<std::string, std::function<Peer(const PeerInputs&)>>;

PeerTable streaming_peers();
PeerTable sorting_peers();

inline void check(int status) {
  if (status != 0) throw std::runtime_error("the peer failed with status " + std::to_string(status));
}

/// An array on the card.
template <class T>
class OnCard {
 public:
  explicit OnCard(std::size_t size) : count(static_cast<int>(size)) {
    T* memory = nullptr;
    check(cudaMalloc(&memory, size * sizeof(T)));
    memory_ = {memory, cudaFree};
  }
  explicit OnCard(const PeerInput& input) : OnCard(input.count) {
    check(cudaMemcpy(get(), input.data, input.count * sizeof(T), cudaMemcpyHostToDevice));
  }

  T* get() const { return memory_.get(); }

  int count;

 private:
  std::shared_ptr<T> memory_;
};

/// False if CUDA has no card of that name.
bool select_card(const std::string& name);

/// `prepare` is not timed.
Peer timed(std::string name, std::function<void()> call, std::function<void()> prepare = [] {});

Peer blas_peer(const std::function<int(cublasHandle_t)>& call, std::function<void()> prepare = [] {});

/// `call(scratch, bytes)`, in CUB's manner.
template <class Call>
Peer cub_peer(Call call) {
  std::size_t bytes = 0;
  check(call(nullptr, bytes));
  const std::string name = "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." +
                           std::to_string(CUB_MINOR_VERSION) + "." + std::to_string(CUB_SUBMINOR_VERSION);
  return timed(name, [=, scratch = OnCard<char>(bytes + 1)]() mutable { check(call(scratch.get(), bytes)); });
}

/// `call(scratch, bytes, input, output, count)`, with an output like the first input.
template <class T, class Call>
Peer cub_peer(const PeerInputs& inputs, Call call) {
  return cub_peer(
      [call, in = OnCard<T>(inputs[0]), out = OnCard<T>(inputs[0].count)](void* scratch, std::size_t& bytes) {
        return call(scratch, bytes, in.get(), out.get(), in.count);
      });
}

}  // namespace bench
