#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace bench {

/// A vendor library's best ordinary call, with its input and scratch already on the card.
struct Peer {
  std::string name;
  /// Overwrites the cache, runs the call once, and gives its time in seconds.
  std::function<double()> run;
  /// Copies the last run's output to the host. Only peers whose values are held against ours have it.
  std::function<void(void*)> download{};
};

/// A case's input on the host. The call knows its type.
struct PeerInput {
  const void* data;
  std::size_t count;
};
using PeerInputs = std::vector<PeerInput>;

/// `call` is a case's name without its size, such as "scan/u32". The peer has no `run` if the build had no
/// CUDA toolkit, or CUDA has no card named `card`.
Peer make_peer(const std::string& call, const std::string& card, const PeerInputs& inputs);

/// C (M, N) = A (M, K) B (K, N), with inputs on the host. C is row-major.
struct PeerProduct {
  /// "f64", "f32", "tf32", "f16", "bf16" or "fp8". C has the same type, or bf16 for fp8.
  std::string type;
  int m;
  int n;
  int k;
  /// Whether a factor is dense along K.
  bool a_along_k = true;
  bool b_along_k = true;
  /// Products whose matrices follow each other. Not for fp8.
  int batch = 1;
  const void* a = nullptr;
  const void* b = nullptr;
  /// For fp8, row-major, of shapes (K / 128, M) and (N / 128, K / 128).
  const float* a_scales = nullptr;
  const float* b_scales = nullptr;
};

/// cuBLAS, or cuBLASLt for fp8. As above, it may have no `run`.
Peer make_peer(const PeerProduct& product, const std::string& card);

}  // namespace bench
