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

}  // namespace bench
